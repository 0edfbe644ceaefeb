// What the formats of Office have in common. Their parsers are loaded in a helper process, and only there.
import { documentHelper } from '../../helper/index.js'
import { type Format, type Kept, type PartKind, Unreadable } from '../../tree.js'
import { documentNode } from '../document.js'
import type { Outline } from '../text-file.js'
import { zip, zipMembers } from '../zip.js'

interface Converter {
  convert(path: string, textPath: string): Promise<Outline>
}

/** An Office file is a zip, known by its main part. */
export function zipWith(...mainParts: string[]): Format['recognises'] {
  return async (head, file) => {
    if (!(await zip.recognises(head, file))) return false
    try {
      const { byPath } = await zipMembers(file)
      return byPath.has('[Content_Types].xml') && mainParts.some((part) => byPath.has(part))
    } catch (error) {
      if (error instanceof Unreadable) return false
      throw error
    }
  }
}

export function officeFormat(name: string, mainParts: string[], converter: URL, holds?: PartKind): Format {
  return {
    name,
    recognises: zipWith(...mainParts),
    open(file) {
      const converted = (): Promise<Kept<Outline>> =>
        file.keep(name, async (textPath, signal) =>
          documentHelper.callerOf<Converter>(converter, signal)('convert', await file.localPath(), textPath),
        )
      return documentNode(name, converted, holds)
    },
  }
}
