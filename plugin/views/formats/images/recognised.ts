// An image as the text that OCR finds in it. A long one has the same pages as its picture.
import { writeFile } from 'node:fs/promises'
import { bufferBytes } from '../../bytes.js'
import type { Helper } from '../../helper/index.js'
import { UTF_8 } from '../../text/encoding.js'
import { type Node, type ViewedFile } from '../../tree.js'
import { type Draw, Recognition } from '../ocr/recognition.js'
import type { ImageFormat } from './signatures.js'

const FOR_OCR = new URL('./for-ocr.js', import.meta.url)
type ForOcr = typeof import('./for-ocr.js')

const RECOGNISED =
  'This text was recognised by OCR, and can be wrong: check names and figures against the picture.'

export async function recognisedImage(file: ViewedFile, image: Node, helper: Helper): Promise<Node> {
  const format = image.name as ImageFormat
  const { details } = await file.keep('image-parts', async (path, signal) => {
    await writeFile(path, '', { mode: 0o600 })
    return helper.callerOf<ForOcr>(FOR_OCR, signal)('survey', await file.localPath(), format)
  })
  const recognition = new Recognition(file)
  const part =
    (number: number): Draw =>
    async (signal) =>
      helper.callerOf<ForOcr>(FOR_OCR, signal)(
        'drawPart',
        await file.localPath(),
        format,
        number,
        details.hasPages,
      )
  if (details.parts > 1)
    return {
      ...image,
      ...recognition.paged(details.parts, (number) => recognition.page(number, part(number))),
    }
  return {
    ...image,
    async text() {
      const text = await recognition.text(1, part(1))
      const bytes = bufferBytes(Buffer.from(`${text || '(OCR finds no text in it.)'}\n`))
      return { bytes, encoding: UTF_8, start: 0, notes: [RECOGNISED] }
    },
  }
}
