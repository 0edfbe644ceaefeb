// What sending needs from a session: the files that its agent can read, and what is inside them.
import type { ViewedFile } from '../views/tree.js'
import type { ArchiveContents } from '../views/unpacking.js'

/** A whole id, or enough of its start. */
export const FILE_ID = /^(attachment:)?[0-9a-f]{12,64}$/i

/** An id, or a file's place in a message. A message with one file needs no index. */
export type Locator = string | { messageId: string; index?: number }

export interface ReadableFile {
  record: { id: string; name: string; size: number; mediaType: string }
  /** True for a message's file, which the daemon holds. */
  received: boolean
  chunks(): AsyncIterable<Uint8Array>
  slice(offset: number, length: number): Promise<Buffer>
}

/** What is lent to `use` lasts until it is done. */
export interface ReadableFiles {
  source(file: Locator): Promise<ReadableFile>
  filesOf(messageId: string): AsyncIterable<{ index: number; isRevoked?: boolean }>
  withMember<T>(file: Locator, member: string, use: (member: ViewedFile) => Promise<T>): Promise<T>
  withContents<T>(file: Locator, use: (contents: ArchiveContents) => Promise<T>): Promise<T>
}
