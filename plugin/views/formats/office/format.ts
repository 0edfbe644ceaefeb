// What the formats of Office have in common. Their parsers are loaded in a helper process, and only there.
import { documentHelper } from '../../helper/index.js'
import {
  type Format,
  type Heading,
  type Kept,
  type Members,
  type PartKind,
  Unreadable,
  type ViewedFile,
} from '../../tree.js'
import type { StoredMember } from '../archives/listing.js'
import { documentNode } from '../document.js'
import type { Outline } from '../../text/text-file.js'
import { zip, zipMembers } from '../zip.js'
import type { Packed } from './package.js'

/** A file up to this size goes to the helper as bytes, which is quicker than a copy on disk. */
const MAX_SENT_BYTES = 256 * 1024
/** The parts that say how the document is built, and are no files in their own right. */
const STRUCTURE = /\.(xml|rels|vml|odttf|fntdata)$|^docProps\/|\/printerSettings\//i

export interface OfficeOutline extends Outline {
  headings: Heading[]
  /** The files in it whose text is part of its own, so that a search would find it twice. */
  takenIn?: string[]
}

interface Converter {
  convert(packed: Packed, textPath: string): Promise<OfficeOutline>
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

export async function packedOf(file: ViewedFile): Promise<Packed> {
  return {
    source: file.size <= MAX_SENT_BYTES ? await file.slice(0, file.size) : await file.localPath(),
    parts: [...(await zipMembers(file)).byPath.values()] as StoredMember[],
  }
}

/** Its pictures, and the files that are embedded in it. */
async function membersOf(file: ViewedFile, converted: Promise<Kept<OfficeOutline>>): Promise<Members> {
  const takenIn = await converted.then(
    ({ details }) => details.takenIn,
    (error) => {
      // The pictures of a damaged document can still be read.
      if (error instanceof Unreadable) return undefined
      throw error
    },
  )
  const all = await zipMembers(file)
  return {
    byPath: new Map([...all.byPath].filter(([path]) => !STRUCTURE.test(path) && !takenIn?.includes(path))),
    open: (member) => all.open(member),
  }
}

/** A format that is converted at one go. */
export function officeFormat(name: string, mainParts: string[], converter: URL, holds?: PartKind): Format {
  return {
    name,
    recognises: zipWith(...mainParts),
    open(file) {
      const converted = (): Promise<Kept<OfficeOutline>> =>
        file.keep(name, async (textPath, signal) =>
          documentHelper.callerOf<Converter>(converter, signal)('convert', await packedOf(file), textPath),
        )
      return {
        ...documentNode(name, converted, holds),
        headings: async () => (await converted()).details.headings,
        members: () => membersOf(file, converted()),
      }
    },
  }
}
