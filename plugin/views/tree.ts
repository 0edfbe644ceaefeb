// What formats and questions agree on. A format opens a file into a tree of nodes, and a question walks that tree.
import type { Encoding } from './text/encoding.js'

/** Bytes that can be read from anywhere. */
export interface Bytes {
  size: number
  /** Exactly the bytes from `offset`, wherever that is; fewer than `length` only at the end. */
  slice(offset: number, length: number): Promise<Buffer>
  /** The bytes from `start` to the end, in order. */
  chunks(start?: number): AsyncIterable<Uint8Array>
}

/** What a conversion wrote, and what it returned. It must not be changed. */
export interface Kept<Details> {
  path: string
  size: number
  details: Details
}

/** Writes to `path`, and returns what can be kept as JSON. `signal` aborts when its call is cancelled. */
export type Convert<Details> = (path: string, signal: AbortSignal) => Promise<Details>

/** Writes at most `maxBytes` to `path`, or throws `expandsTooFar()`. It may return sentences for the model. */
export type Expand = (path: string, maxBytes: number, signal: AbortSignal) => Promise<string[] | void>

/** A file that one call is looking at: the one that its caller named, or one inside that. */
export interface ViewedFile extends Bytes {
  /** As its sender or its archive names it, so only a hint of what it holds. */
  name: string
  /** Aborts when the call is cancelled. */
  signal: AbortSignal
  /** The root of its tree, from the first format that recognises it. */
  open(): Promise<Node>
  /** The path of a private file that holds these bytes for as long as the call lasts. It must not be changed. */
  localPath(): Promise<string>
  /** Converts once for each `step`, such as `pdf`. Later calls and other processes get the same, until the file ends. */
  keep<Details>(step: string, convert: Convert<Details>): Promise<Kept<Details>>
  /** A small fact that an earlier call left with `remember`. It may be gone at any time. */
  recall<Value>(key: string): Value | undefined
  remember(key: string, value: unknown): Promise<void>
  /** A file inside this one, whose bytes are at hand. */
  inner(step: string, name: string, bytes: Bytes): ViewedFile
  /** A file inside this one that has to be unpacked. It is kept, and counts against the call's bound on expansion. Give `size` if it is known. */
  expand(
    step: string,
    name: string,
    expand: Expand,
    size?: number,
  ): Promise<{ file: ViewedFile; notes: string[] }>
  /** Counts bytes that are about to be unpacked from this file against that bound. Throws `Unreadable` past it. */
  countExpanded(size: number): void
}

export interface Format {
  /** The `format` of a result. */
  name: string
  /** `head` is the file's first 4,100 bytes. Every read asks this of many formats, so it must be quick. */
  recognises(head: Buffer, file: ViewedFile): boolean | Promise<boolean>
  open(file: ViewedFile): Node | Promise<Node>
  /** True for an archive that is compressed as a whole. Unpacking such a file gives the archive's members. */
  isBundle?: boolean
  /** For a format that only compresses: the file inside, unopened. */
  decompress?: (file: ViewedFile) => ReturnType<ViewedFile['expand']>
}

/** How many of a file's first bytes a format is given. */
export const HEAD_BYTES = 4100

/** A file, or a part of one. It does no work until a method is called, and any of them may throw `Unreadable`. */
export interface Node {
  /**
   * - `text`: the file's own bytes are its text.
   * - `document`: its text is made from the file.
   * - `archive`: its text only lists its members.
   */
  kind: 'text' | 'document' | 'image' | 'archive' | PartKind
  /** For a file, the `format` of a result. For a part, a page's number from "1", or a sheet's name. */
  name: string
  /** The kind of its children. */
  holds?: PartKind
  children?(): Promise<Node[]>
  /** The files inside it, each of which opens into a tree in turn. */
  members?(): Promise<Members>
  /** That of a node with children has each child's under a line such as `[page 3]`. */
  text?(request?: TextRequest): Promise<Text>
  /** Throws `bad_request` for a page or region that the node does not have. */
  picture?(request: PictureRequest): Promise<Picture>
  /** The document for which a text stands, such as a notebook's cells for its JSON. */
  rendered?(request?: TextRequest): Promise<Node>
  /** The same, with the text that OCR finds in its pictures. */
  recognised?(): Promise<Node>
  /** A document's headings or bookmarks, in order. */
  headings?(request?: TextRequest): Promise<Heading[]>
  /** What an overview says of a text with a structure, such as JSON or a patch. */
  survey?(request?: TextRequest): Promise<Survey>
  /** An image at its full size, upright: four bytes to a pixel (RGBA), row by row. */
  pixels?(): Promise<Kept<PixelFacts>>
  /** A sheet's cells, with their true values. */
  rows?(): Promise<Rows>
  /** Its tables, ready for SQL. A node whose children have `rows` needs none. */
  database?(request?: TextRequest): Promise<Database>
  /** Sentences for the model that hold for all of it, whatever is asked. */
  notes?: string[]
}

export type PartKind = 'page' | 'sheet'

export interface TextRequest {
  /** Of a file whose own bytes are its text. */
  encoding?: Encoding
  /** The caller will look no further. A format may then give only a start of the text, which must go past this place. */
  upTo?: { line: number } | { byte: number }
}

export interface Text {
  bytes: Bytes
  encoding: Encoding
  /** Where its first line starts: after a byte order mark, or a page's heading. */
  start: number
  /** Whether what comes before `start` is shown when reading by offset, as a heading is. */
  headed?: boolean
  /** True when carriage returns end its lines, and so redraw nothing. */
  returnsEndLines?: boolean
  /** True for a file's own bytes, which may turn out not to be text. */
  mayBeBinary?: boolean
  /** True when its lines only say that there is no text. */
  isPlaceholder?: boolean
  /** Why a page or sheet could not be read. Its lines only say so. */
  damage?: string
  /** The pages in it whose content is a picture, with at most a stamp for text. */
  scans?: string[]
  /** True for a page on which OCR failed, or for which it had no time. */
  isUnrecognised?: boolean
  /** What applies to the bytes from `start` to `end`, for a read that goes on past the pages that `notes` covered. */
  within?(start: number, end: number): Pick<Text, 'scans' | 'notes'>
  /** Words that a line's end split, such as `cost-effective` and `mainte-nance`. The text may lack the hyphen, or keep it wrongly. */
  splitWords?: string[]
  /** Sentences for the model, such as on what the text leaves out. */
  notes?: string[]
}

export interface Heading {
  title: string
  /** From 1, the outermost. */
  level: number
  /** Where it stands: a page, or a line of the node's text. Both count from 1. */
  page?: number
  line?: number
}

/** A list under a title. Each entry begins with the place that reads on, such as `12:` for a line. */
export interface Section {
  title: string
  entries: string[]
  /** How many there are, if not all are given. */
  total?: number
}

export interface Survey {
  /** The most telling first. None if the text turned out not to have the structure. */
  sections: Section[]
  /** True when its telling lines should be shown, as a log's are, though it may have tables. */
  isLog?: boolean
  /** Sentences for the model. */
  notes?: string[]
}

export type Cell =
  | null
  | string
  | boolean
  /** As it is stored, whatever its format shows: 12.5% is 0.125. */
  | number
  /** `2026-03-04`, `2026-03-04T09:30:00` or `09:30:00`, with a second's fraction if it has one. */
  | { date: string }
  /** It has no true value: it is an error such as `#DIV/0!`, or a formula that was never worked out, such as `=B2*2`. */
  | { unknown: string }

/** Bytes `start` to `end` of a kept file. Line N of them is row N, as a JSON array of `Cell` from column A, or empty. */
export interface Rows {
  path: string
  start: number
  end: number
  /** Whether the whole sheet is hidden. */
  hidden?: boolean
  /** How many of its rows with a value are hidden or filtered out. They are among the rows all the same. */
  hiddenRows?: number
  /** Ranges of merged cells, whose value is in the first. Rows and columns count from 1. */
  merged?: [firstRow: number, firstColumn: number, lastRow: number, lastColumn: number][]
  /** Sentences for the model. */
  notes?: string[]
}

export interface Table {
  name: string
  /** Absent for a view, whose rows may take long to count. */
  rows?: number
  columns: { name: string; type: string }[]
  /** Its first three rows, as lines of CSV. */
  firstRows: string[]
  /** Sentences for the model on how it was read, and on which rows were left out. */
  notes: string[]
}

export interface Database {
  dialect: 'DuckDB' | 'SQLite'
  tables: Table[]
  /** Sentences for the model, such as on which table `t` is. */
  notes: string[]
  /** Runs one statement that only reads, and keeps its result as `tables/result-file.ts` writes it. */
  run(sql: string): Promise<Kept<{ rows: number; keptRows: number }>>
}

export interface Member {
  /** On one line, as it is listed and asked for. */
  path: string
  size: number
  /** Its permission bits, where the archive has them. */
  mode?: number
  /** The path to unpack it to, where that differs from `path`. */
  storedPath?: string
  /** True when the archive has an earlier member of the same name. */
  replacesEarlier?: boolean
}

export interface Members {
  /** In the order in which they are stored. */
  byPath: ReadonlyMap<string, Member>
  open(member: Member): Promise<ViewedFile>
  /** The paths of the folders that have an entry of their own, as empty ones must. Each ends in `/`. */
  folders?: string[]
  /** The paths of symlinks, sparse files and devices, which are no members. */
  specials?: string[]
  /** True when the archive lacks its end. */
  mayBeCutOff?: boolean
}

export type Region = [x: number, y: number, width: number, height: number]

export interface PixelFacts {
  width: number
  height: number
  /** Whether its format may have changed them to save room, as JPEG does. */
  isLossy: boolean
  /** True when they are only the first of several frames. */
  hasFrames: boolean
}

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

/** The file is damaged, locked or past a bound. The message is a whole sentence, and becomes a summary's reason. */
export class Unreadable extends Error {
  override readonly name: string = 'Unreadable'
  /** The format in which it arose, if that was before the file had opened. */
  format?: string
}

export const MAX_EXPANDED_BYTES = 1024 ** 3

export function expandsTooFar(): Unreadable {
  return new Unreadable('It expands to more than 1 GiB, the limit.')
}
