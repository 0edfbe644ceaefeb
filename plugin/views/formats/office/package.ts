// An Office Open XML file: a zip of XML parts, which name each other through relationships.
import { posix } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { messageOf, systemCode } from '../../../utilities/thrown.js'
import { bufferBytes, fileBytes } from '../../bytes.js'
import { type Bytes, Unreadable } from '../../tree.js'
import type { StoredMember } from '../archives/listing.js'
import { unpackedBytes, unpackedChunks } from '../archives/members.js'
import { Omissions } from './omissions.js'
import { type Element, ElementReader, prefixed } from './xml.js'

/** A part up to this size is unpacked at one go, which costs a tenth of a stream. */
const MAX_HELD_BYTES = 256 * 1024

/** A package as it is handed to the helper process. */
export interface Packed {
  /** The zip's path, or the bytes of a small one. */
  source: string | Uint8Array
  parts: StoredMember[]
}

export interface Relationship {
  /** The last word of its type's URL, such as `notesSlide`. */
  type: string
  /** As it is written, which for a link is its address. */
  target: string
  /** The path of the part that it names, unless it leads out of the file. */
  path?: string
}

/** Those of one part. */
export class Relationships {
  constructor(readonly byId = new Map<string | undefined, Relationship>()) {}

  /** The one that an element names by an attribute such as `r:id`. */
  namedBy(element: Element | undefined, attribute = 'id'): Relationship | undefined {
    return this.byId.get(prefixed(element, attribute) ?? '')
  }

  pathsOf(...types: string[]): string[] {
    return [...this.byId.values()].flatMap(({ type, path }) => (types.includes(type) && path) || [])
  }
}

/** XML begins with a character of ASCII, perhaps after a byte order mark. */
export function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff || second === 0) return 'utf-16le'
  return first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8'
}

/** A failure to read a part, as a sentence. A failure of the disk is thrown on. */
export function damageOf(error: unknown): string {
  if (/^E[A-Z]+$/.test(systemCode(error) ?? '')) throw error
  return error instanceof Unreadable ? error.message : `It is damaged (${messageOf(error).slice(0, 100)}).`
}

/** Office ignores case in a part's path, and some writers escape it as in a URL. */
const keyOf = (path: string): string => path.replaceAll('%20', ' ').toLowerCase()

export class OfficePackage {
  /** The paths of the files in it whose text has become part of its own. */
  readonly takenIn = new Set<string>()
  readonly #parts: Map<string, StoredMember>

  constructor(
    private readonly packed: Packed,
    readonly omissions = new Omissions(),
  ) {
    this.#parts = new Map(packed.parts.map((part) => [keyOf(part.path), part]))
  }

  part(path = ''): StoredMember | undefined {
    return this.#parts.get(keyOf(path))
  }

  async *#chunksOf(path: string): AsyncGenerator<Uint8Array> {
    const part = this.part(path)
    if (!part) throw new Unreadable('It is damaged: one of its parts is missing.')
    if (part.fault) throw new Unreadable(part.fault)
    const { source } = this.packed
    const stored: Bytes =
      typeof source === 'string'
        ? fileBytes(source, part.storedSize, part.start)
        : bufferBytes(Buffer.from(source.subarray(part.start, part.start + part.storedSize)))
    try {
      if (Math.max(part.size, part.storedSize) > MAX_HELD_BYTES) yield* unpackedChunks(stored, part)
      else yield unpackedBytes(await stored.slice(0, stored.size), part)
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      throw new Unreadable(
        'It is damaged: one of its parts fails its checksum, or has too many bytes or too few.',
      )
    }
  }

  bytesOf(path: string): Promise<Buffer> {
    return buffer(this.#chunksOf(path))
  }

  /** Feeds a part to `reader`, and yields after each chunk, so that no part is held whole and a caller can stop. */
  async *stream(path: string, reader: ElementReader): AsyncGenerator<void> {
    let decoder: InstanceType<typeof TextDecoder> | undefined
    for await (const chunk of this.#chunksOf(path)) {
      decoder ??= new TextDecoder(encodingOf(chunk))
      reader.write(decoder.decode(chunk, { stream: true }))
      yield
    }
    reader.close()
    yield
  }

  async read(path: string, reader: ElementReader): Promise<void> {
    const steps = this.stream(path, reader)
    while (!(await steps.next()).done);
  }

  /** The elements of those names, apart from any that lie within another. */
  async all(path: string, ...names: string[]): Promise<Element[]> {
    const elements: Element[] = []
    const isWanted = (name: string): boolean => names.includes(name)
    await this.read(path, new ElementReader(isWanted, (element) => elements.push(element)))
    return elements
  }

  /** Gives undefined, and notes the loss, if `read` finds the part damaged. */
  async ifSound<T>(path: string, read: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await read()
    } catch (error) {
      this.omissions.lose(path, damageOf(error))
      return undefined
    }
  }

  /** The outermost element of a part that the rest can do without. */
  async rootOf(path: string | undefined): Promise<Element | undefined> {
    if (path === undefined) return undefined
    let root: Element | undefined
    const reader = new ElementReader(
      () => true,
      (element) => (root = element),
    )
    return this.ifSound(path, () => this.read(path, reader).then(() => root))
  }

  async relationshipsOf(path: string): Promise<Relationships> {
    const { dir, base } = posix.parse(path)
    const list = await this.rootOf(this.part(posix.join(dir, '_rels', `${base}.rels`))?.path)
    const entries = (list?.children ?? []).map(
      ({ attributes: { Id, Type = '', Target = '', TargetMode } }) => {
        const named = posix.resolve('/', dir, Target.replaceAll('\\', '/')).slice(1)
        const path = TargetMode === 'External' ? undefined : (this.part(named)?.path ?? named)
        return [Id, { type: posix.basename(Type), target: Target, path }] as const
      },
    )
    return new Relationships(new Map(entries))
  }

  /** The part with the document itself, which is at `usual` unless the package says otherwise. */
  async mainPart(usual: string): Promise<string> {
    return (await this.relationshipsOf('')).pathsOf('officeDocument')[0] ?? usual
  }
}
