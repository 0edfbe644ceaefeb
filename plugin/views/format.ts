// The one interface that every format stands behind.

/** Bytes that can be read from anywhere. */
export interface Bytes {
  size: number
  /** Exactly the bytes from `offset`, wherever that is; fewer than `length` only at the end. */
  slice(offset: number, length: number): Promise<Buffer>
  /** The bytes from `start` to the end, in order. */
  chunks(start?: number): AsyncIterable<Uint8Array>
}

export interface ViewedFile extends Bytes {
  /** Lends `use` the path of a private file that holds these bytes. It must not be changed. */
  onDisk<T>(use: (path: string) => Promise<T>): Promise<T>
}

/** A page, slide or sheet within a converted text. */
export interface Part {
  /** A page's number, from "1", or a sheet's name. */
  name: string
  /** Its own lines lie between these byte offsets: from after its heading's line, to the next heading. */
  start: number
  end: number
  /** True for a page that has no text, whose lines only say so. */
  blank?: boolean
}

/** A file within an archive. */
export interface Member {
  path: string
  size: number
  /** Where its stored bytes lie in the archive. */
  start: number
  storedSize: number
  deflated?: boolean
  crc32?: number
  /** A sentence on why it can't be read. */
  fault?: string
}

/** What a conversion tells besides the text. It is kept as JSON. */
export interface Outline {
  parts?: Part[]
  members?: Member[]
  /** A sentence for the model, such as on what the text leaves out. */
  note?: string
}

export type Region = [x: number, y: number, width: number, height: number]

export interface PictureRequest {
  /** From 1. */
  page?: number
  region?: Region
  /** The most bytes of the picture, before base64. */
  maxBytes: number
}

export interface Picture {
  data: Buffer
  mimeType: string
  /** Of the upright original, or of a document's page as it is first shown: the pixels that `region` counts. */
  width: number
  height: number
  /** Into how many legible parts `page` divides a long image. */
  pages?: number
  /** What this picture is, and the calls that show more. */
  reason?: string
}

export interface Format {
  /** The `format` of a result. */
  name: string
  /** `head` is the file's first 4,100 bytes. `zipPaths` has the members of a zip, and is empty for other files. */
  recognises(head: Buffer, zipPaths: ReadonlySet<string>): boolean
  /** What the parts of its text are, each under a line `[page N]` or `[sheet NAME]`. */
  unit?: 'page' | 'sheet'
  /** Writes the file's text to `textPath` as UTF-8, with a line feed after each line. Called once for a file. */
  convert?(file: ViewedFile, textPath: string): Promise<Outline>
  /** True when `convert` writes not text but another file, which is then read in this one's place. */
  wraps?: boolean
  /** Throws `bad_request` for a page or region that the file does not have. */
  picture?(file: ViewedFile, request: PictureRequest): Promise<Picture>
}

/** The file is damaged, locked or past a bound. The message is a whole sentence, and becomes a summary's reason. */
export class Unreadable extends Error {
  override readonly name = 'Unreadable'
}

export const MAX_EXPANDED_BYTES = 1024 ** 3
export const MAX_MEMBERS = 100_000

export function expandsTooFar(): Unreadable {
  return new Unreadable('It expands to more than 1 GiB, the limit.')
}

export function tooManyMembers(): Unreadable {
  return new Unreadable('It has more than 100,000 members, the limit.')
}
