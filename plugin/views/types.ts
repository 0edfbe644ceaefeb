export type ContentBlock = { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: string }

/** What is said of a view. It never holds content. */
export interface Facts {
  view: 'image' | 'text' | 'summary'
  /** `offset`, `length` and `next` count the file's bytes. */
  offset?: number
  length?: number
  next?: number
  reason?: string
}

export type View = Facts & { block?: ContentBlock }
