import type { Bytes } from '../views/tree.js'
import type { FileAddress, FileRecord } from './types.js'

export interface Source extends Bytes {
  record: FileRecord
  /** True for a message's file, which the daemon holds. */
  received: boolean
  /** How a message's file was found. */
  address?: FileAddress
  /** Where a session's file lies. */
  path?: string
  /** Without `start`, it fails with `integrity`, instead of ending, when the bytes do not match the id. */
  chunks(start?: number): AsyncIterable<Uint8Array>
  /** Checks a session's file against its id. The daemon checks a message's file as it serves it. */
  checkOwnCopy(): Promise<void>
}
