export type ContentBlock = { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: string }

/** The options that name a place in a file, and how to decode it. */
export interface PlaceOptions {
  /** A file inside this one, to which the other options then apply, or a folder or glob of such files. */
  member?: string
  /** A page or slide, a range of them such as `"3-5"`, or a part of a long image. From 1. */
  page?: string | number
  sheet?: string
  /** Of text that is neither UTF-8 nor marked by a byte order mark, such as `windows-1252`. */
  encoding?: string
  /** Gives a notebook, a mail or HTML as the document that it stands for, and not as its source. */
  rendered?: boolean
  /** Gives the text in an image or a scanned page too. It needs tesseract. */
  ocr?: boolean
}

/** What is said of a view. It never holds content. */
export interface Facts {
  view: 'image' | 'text' | 'summary'
  /** Such as `text`, `pdf` or `zip`. Absent for a file of no known format. */
  format?: string
  /** The member of an archive that the other facts are about. */
  member?: string
  pages?: number
  sheets?: string[]
  members?: number
  /** How many lines match, shown or not. */
  matches?: number
  width?: number
  height?: number
  /** `offset`, `length` and `next` count bytes of the file's text; in a search, matching lines. */
  offset?: number
  length?: number
  next?: number
  reason?: string
}

export type View = Facts & { block?: ContentBlock }

/** How much of a result a model can take. */
export interface ViewLimits {
  /** Of the text that is shown, without the facts. */
  maxBytes: number
  /** Of the whole result, the facts' line included. */
  maxLines: number
  /** Of a picture, before base64. */
  maxImageBytes: number
}
