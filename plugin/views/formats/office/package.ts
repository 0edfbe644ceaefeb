// An Office Open XML file: a zip of XML parts, which name each other through relationships.
import { posix } from 'node:path'
import { crc32 } from 'node:zlib'
import { type Entry, openPromise, type ZipFile } from 'yauzl'
import { Unreadable } from '../../tree.js'
import { type Element, elementReader } from './xml.js'

export interface Relationship {
  id: string
  /** The last word of its type's URL, such as `notesSlide`. */
  type: string
  /** The path of the part that it names. */
  path: string
}

export class OfficePackage {
  private constructor(
    private readonly zip: ZipFile,
    /** By path in lower case, since Office ignores case there. */
    private readonly entries: Map<string, Entry>,
  ) {}

  static async open<T>(path: string, use: (office: OfficePackage) => Promise<T>): Promise<T> {
    const zip = await openPromise(path, { autoClose: false })
    try {
      const entries = new Map<string, Entry>()
      for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry)
      return await use(new OfficePackage(zip, entries))
    } finally {
      zip.close()
    }
  }

  /** Gives `visit` each element of those names as soon as it is complete, so that no part is held whole. */
  async each(path: string, names: string[], visit: (element: Element) => void): Promise<void> {
    const entry = this.entries.get(path.toLowerCase())
    if (!entry) throw new Unreadable('It is damaged: one of its parts is missing.')
    if (entry.isEncrypted()) throw new Unreadable('It needs a password. Ask for a copy without one.')
    const reader = elementReader(names, visit)
    const decoder = new TextDecoder()
    let checksum = 0
    for await (const chunk of (await this.zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
      checksum = crc32(chunk, checksum)
      reader.write(decoder.decode(chunk, { stream: true }))
    }
    if (checksum !== entry.crc32) throw new Unreadable('It is damaged: one of its parts fails its checksum.')
    reader.close()
  }

  /** The elements of those names, apart from any that lie within another. */
  async all(path: string, ...names: string[]): Promise<Element[]> {
    const elements: Element[] = []
    await this.each(path, names, (element) => elements.push(element))
    return elements
  }

  /** Rejects unless the part is there, whole and well formed. */
  async check(path: string): Promise<void> {
    await this.all(path)
  }

  async relationshipsOf(path: string): Promise<Relationship[]> {
    const { dir, base } = posix.parse(path)
    const list = posix.join(dir, '_rels', `${base}.rels`)
    if (!this.entries.has(list.toLowerCase())) return []
    return (await this.all(list, 'Relationship')).map(
      ({ attributes: { Id = '', Type = '', Target = '' } }) => ({
        id: Id,
        type: posix.basename(Type),
        path: posix.resolve('/', dir, Target).slice(1),
      }),
    )
  }
}

/** The part that an element names by an attribute such as `r:id`, whatever its prefix. */
export function partNamedBy(
  { attributes }: Element,
  relationships: Relationship[],
  attribute = 'id',
): string {
  const id = Object.entries(attributes).find(([name]) => name.endsWith(`:${attribute}`))?.[1]
  return relationships.find((relationship) => relationship.id === id)?.path ?? ''
}
