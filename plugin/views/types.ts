import type { Region } from './format.js'

export type ContentBlock = { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: string }

export interface ReadOptions {
  /** Where a page starts, in bytes of the text: the last page's `next`. */
  offset?: number
  /** The most bytes of UTF-8 in the text that is shown; never more than `maxResultBytes`. */
  length?: number
  /** `"120-160"`, `"120-"` or `"120"`, from 1. */
  lines?: string | number
  /** How many of the last lines to show. */
  tail?: number
  /** A page or slide, a range of them such as `"3-5"`, or a part of a long image. From 1. */
  page?: string | number
  sheet?: string
  /** The path of an archive's member, to which the other options then apply. */
  member?: string
  region?: Region
  /** Shows a PDF's page as an image. */
  picture?: boolean
  /** Of text that is neither UTF-8 nor marked by a byte order mark, such as `windows-1252`. */
  encoding?: string
}

export interface SearchOptions {
  /** A regular expression in RE2's syntax. It ignores case unless it has a capital. */
  pattern: string
  /** How many lines to show before and after each match. By default 2. */
  context?: number
  /** How many matching lines to skip: the last result's `next`. */
  offset?: number
  member?: string
  encoding?: string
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
