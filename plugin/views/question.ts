// How a question is declared. Its tool, its `session` command and its library method all come from that.
import type { ViewSettings } from './results.js'
import type { ViewedFile } from './tree.js'
import type { View } from './types.js'

/** One of a message's files, or the sentence on why it can't be had. */
export interface NumberedFile {
  index: number
  file: ViewedFile | string
}

/** What a question is asked of. Nothing is looked up until it is called for. */
export interface Subject {
  /** Refuses a message with several files, if the caller gave no index. */
  file(): Promise<ViewedFile>
  /** Only if the caller named a message and gave no index. */
  allFiles?: AsyncIterable<NumberedFile>
  /** A second file: by its id, or by its index in the same message. */
  other(idOrIndex: string | number): Promise<ViewedFile>
}

/** The JSON Schema of a tool's argument, and how a command takes it. */
export interface Option {
  type: 'string' | 'integer' | 'boolean' | 'array'
  description: string
  minimum?: number
  items?: { type: 'integer'; minimum: number }
  /** What the command's help calls the flag's value, such as `range`. */
  value?: string
}

export function schemaOf({ type, minimum, items, description }: Option): object {
  return { type, ...(minimum !== undefined && { minimum }), ...(items && { items }), description }
}

/** `Options` are those of the library's method, and `Extra` the facts that only this question gives. */
export interface Question<Options, Extra = object> {
  /** The description says when to choose this tool. Every byte of it goes into each model's context. */
  tool: { name: string; description: string }
  /** `operands` are the options that follow the id on the command line; the others are flags. */
  command: { description: string; operands?: string[] }
  options: Record<string, Option>
  required?: string[]
  /** Every MCP server loads the declarations as it starts, so a long answer is imported only here. */
  answer(subject: Subject, options: Options, settings: ViewSettings): Promise<View & Partial<Extra>>
}

export const MEMBER: Option = {
  type: 'string',
  value: 'path',
  description: 'A file inside it (a.zip/b.log), a folder/ or a glob.',
}
export const ENCODING: Option = {
  type: 'string',
  value: 'name',
  description: 'For text that is not UTF-8, such as windows-1252 or shift_jis.',
}
export const RENDERED: Option = {
  type: 'boolean',
  description: 'A notebook, .eml or HTML as a document, not as source.',
}
export const OCR: Option = { type: 'boolean', description: 'The text in images and scans.' }
