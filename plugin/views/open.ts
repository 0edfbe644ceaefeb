// Finds a file's format by its bytes, whatever its name says, and gets its text.
import { gzip, tar, zip } from './archives/index.js'
import { fileBytes } from './bytes.js'
import type { Conversion } from './conversions.js'
import { DOCUMENT_FORMATS } from './documents/index.js'
import type { FileInView } from './file.js'
import { type Format, type Outline, type Part, Unreadable } from './format.js'
import { IMAGE_FORMATS } from './images/index.js'
import { type Encoding, markedEncoding, UTF_8 } from './text/encoding.js'
import { faultAt, type Text } from './text/page.js'

/** What formats are known by. */
const HEAD_BYTES = 4100
const MAX_WRAPPINGS = 2

/** A tar comes first because it begins with its first member's name, which may look like any signature. */
const FORMATS: Format[] = [tar, ...DOCUMENT_FORMATS, ...IMAGE_FORMATS, zip, gzip]

export interface Opened {
  /** For a gzip, the file inside. */
  file: FileInView
  head: Buffer
  /** Undefined for plain text, and for bytes of no known format. */
  format?: Format
  /** The `format` of a result. */
  name: string
  /** For the formats that are converted to text. */
  converted?: Conversion
  outline: Outline
}

/** An Unreadable that knows in which format it arose. */
export class UnreadableAs extends Unreadable {
  constructor(
    readonly format: string,
    message: string,
  ) {
    super(message)
  }
}

async function convert(file: FileInView, format: Format): Promise<Conversion> {
  try {
    return await file.convertOnce(format.name, (path) => format.convert!(file, path))
  } catch (error) {
    throw error instanceof Unreadable ? new UnreadableAs(format.name, error.message) : error
  }
}

export async function openFile(file: FileInView, { isMember = false, wrappings = 0 } = {}): Promise<Opened> {
  const head = await file.slice(0, HEAD_BYTES)
  // An Office document is a zip, known by its members.
  const listed = zip.recognises(head, new Set()) ? await convert(file, zip) : undefined
  const zipPaths = new Set(listed?.outline.members?.map(({ path }) => path))
  const recognised = FORMATS.find((format) => format.recognises(head, zipPaths))
  // An image's signature alone proves nothing: a text may begin with "GIF89a".
  const mayBeText = recognised && !recognised.convert && !head.includes(0)
  const format =
    mayBeText && !(await faultAt({ bytes: file, encoding: UTF_8, start: 0 }, 0)) ? undefined : recognised
  const name = wrappings > 0 && format !== tar ? gzip.name : (format?.name ?? 'text')
  if (isMember && (format === zip || format === tar)) {
    throw new UnreadableAs(name, 'It is an archive inside an archive, which is not opened.')
  }
  if (!format?.convert) return { file, head, format, name, outline: {} }
  if (format.wraps && wrappings === MAX_WRAPPINGS) {
    throw new UnreadableAs(name, `It is compressed more than ${MAX_WRAPPINGS} times over.`)
  }
  const converted = format === zip ? listed! : await convert(file, format)
  if (format.wraps)
    return openFile(file.inner(format.name, converted), { isMember, wrappings: wrappings + 1 })
  return { file, head, format, name, converted, outline: converted.outline }
}

/** The file itself, taken as text. A byte order mark outranks `encoding`. */
export function plainText({ file, head }: Opened, encoding: Encoding = UTF_8): Text {
  return { bytes: file, encoding, start: 0, ...markedEncoding(head) }
}

/** A plain text, for counting lines. Without any line feed they end at carriage returns, as on the old Macs. */
export async function withLineEnds({ head }: Opened, text: Text): Promise<Text> {
  const { bytes, encoding } = text
  if (encoding.firstLineEnd(head) > 0) return text
  let unseen = Buffer.alloc(0)
  for await (const chunk of bytes.chunks(0)) {
    unseen = Buffer.concat([unseen, chunk])
    if (encoding.firstLineEnd(unseen) > 0) return text
    unseen = unseen.subarray(unseen.length - (unseen.length % encoding.unitBytes))
  }
  return { ...text, returnsEndLines: true }
}

/** A converted text, or the parts of it from `first` to `last`. */
export function convertedText({ converted, outline, format }: Opened, first?: Part, last = first): Text {
  const { path, size } = converted!
  if (!first || !last) return { bytes: fileBytes(path, size), encoding: UTF_8, start: 0 }
  const parts = outline.parts!
  const from = format?.unit === 'sheet' ? first.start : (parts[parts.indexOf(first) - 1]?.end ?? 0)
  // Lines count within one page, and so start below its heading.
  const start = first === last ? first.start - from : 0
  return { bytes: fileBytes(path, last.end - from, from), encoding: UTF_8, start, headed: true }
}

/** A sentence on why the bytes at `offset` are not text, or undefined if they are. */
export async function whyNotText({ head }: Opened, text: Text, offset: number): Promise<string | undefined> {
  const fault = await faultAt(text, offset)
  if (fault === undefined) return undefined
  const { name } = text.encoding
  if (text.start > 0 && name !== 'utf-8') return 'It begins as UTF-16 does, but is not valid UTF-16.'
  const where = offset > text.start ? 'This part' : 'It'
  if (fault === 'invalid') {
    return (
      `${where} is not ${name.toUpperCase()}: it is binary, or text in another encoding. ` +
      'For text, call again with encoding, such as "windows-1252", "shift_jis" or "gbk".'
    )
  }
  // Only now: text in another encoding can begin with any signature, but holds no NUL.
  const { fileTypeFromBuffer } = await import('file-type')
  const type = head.includes(0) ? await fileTypeFromBuffer(head).catch(() => undefined) : undefined
  return type
    ? `It is ${type.mime}, a binary format that can't be shown.`
    : `${where} holds NUL bytes: it is binary, or UTF-16 without a byte order mark, which encoding "utf-16le" reads.`
}
