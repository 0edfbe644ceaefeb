import type { Ref } from '../../wire/types.js'

export interface FileFacts {
  sha256: string
  size: number
  /** Whether the whole file is valid UTF-8. */
  utf8: boolean
}

/** A Ref, with where its bytes are. */
export interface StoredFile extends Ref {
  content: number
  blob: number
  utf8: number
}

/** The columns of a StoredFile that att_contents, as `c`, gives. */
export const CONTENT_COLUMNS = 'c.id AS content, c.sha256, c.size, c.blob, c.utf8'

export function refOf({ name, size, media_type, sha256 }: Ref): Ref {
  return { name, size, media_type, sha256 }
}
