// The program that recognises text in pictures.
import { accessSync, constants } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'

/** The end of a sentence that says what for. */
export const INSTALL_TESSERACT =
  'install the program tesseract, as with `apt install tesseract-ocr` or `brew install tesseract`.'

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return true
  } catch {
    return false
  }
}

/** Its path, if it is installed. */
export function findTesseract(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder))
  return folders.map((folder) => join(folder, 'tesseract')).find(isProgram)
}
