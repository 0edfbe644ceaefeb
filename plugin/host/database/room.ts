// Keeps the database from filling its disk, and holds blocks for the writes that must work on a full one.
import { randomBytes } from 'node:crypto'
import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  openSync,
  statfsSync,
  statSync,
  writeSync,
} from 'node:fs'
import type { Statement } from 'better-sqlite3'
import { isDiskFull, systemCode } from '../../utilities/thrown.js'
import { type OpenDatabase, PAGE_BYTES, reservePath } from './open.js'

/** More than the WAL holds when a checkpoint begins, so that the database file can always take that over. */
export const RESERVE_BYTES = 5 * 2 ** 20
/** The reserve is given up in pieces, since whoever filled the disk may take what is freed. */
const PIECE_BYTES = 256 * 1024
/** Left free for the files beside the database, such as identities and the log. */
const SLACK_BYTES = 2 ** 20

function noRoom(): Error {
  return Object.assign(new Error('the disk has too little room left for the database'), { code: 'ENOSPC' })
}

export class Room {
  readonly #path: string
  readonly #pageCount: Statement<[], number>
  readonly #changes: Statement<[], number>
  readonly #reserve: number
  #heldBytes: number

  constructor({ db, path }: OpenDatabase) {
    this.#path = path
    this.#pageCount = db.prepare<[], number>('SELECT page_count FROM pragma_page_count').pluck()
    this.#changes = db.prepare<[], number>('SELECT total_changes()').pluck()
    this.#reserve = openSync(reservePath(path), constants.O_RDWR | constants.O_CREAT, 0o600)
    // A copy of the folder may have left the file with holes.
    const { size, blocks } = fstatSync(this.#reserve)
    this.#heldBytes = blocks * 512 < size ? 0 : size
    this.refill()
  }

  get heldBytes(): number {
    return this.#heldBytes
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.#path)
    return bavail * bsize
  }

  /** Whether a small write that makes no room would be refused. */
  get isFull(): boolean {
    return this.#heldBytes < RESERVE_BYTES || this.freeBytes < SLACK_BYTES + Math.max(0, this.#owedBytes())
  }

  /**
   * Runs a transaction's work, and fails as on a full disk unless the reserve is whole and the database file has room
   * to take over all that the WAL holds. A WAL that can be neither checkpointed nor extended would refuse even a DELETE.
   */
  guard<T>(work: () => T): T {
    const [changes, pages] = [this.#changes.get(), this.#pageCount.get()!]
    const value = work()
    if (this.#changes.get() === changes) return value
    if (!this.refill()) throw noRoom()
    const owed = this.#owedBytes()
    if (owed <= 0) return value
    // The new pages are written twice: to the WAL now, and to the file later.
    const added = Math.max(0, this.#pageCount.get()! - pages) * PAGE_BYTES
    if (this.freeBytes < owed + added + SLACK_BYTES) throw noRoom()
    return value
  }

  /** Takes blocks for the reserve, as far as the disk has them. True if it is whole. */
  refill(): boolean {
    if (this.#heldBytes >= RESERVE_BYTES) return true
    // Random, or a file system that compresses would hold no blocks.
    const piece = randomBytes(PIECE_BYTES)
    try {
      while (this.#heldBytes < RESERVE_BYTES) {
        const length = Math.min(PIECE_BYTES, RESERVE_BYTES - this.#heldBytes)
        this.#heldBytes += writeSync(this.#reserve, piece, 0, length, this.#heldBytes)
      }
      return true
    } catch (error) {
      if (!isDiskFull(error) && systemCode(error) !== 'EFBIG') throw error
      return false
    }
  }

  /**
   * Gives the disk a piece of the reserve; false if none is left. If the reserve can also pay for a checkpoint, it
   * does, since the WAL's blocks then come back.
   */
  release(): 'for a checkpoint' | 'a piece' | false {
    if (this.#heldBytes === 0) return false
    const owed = this.#owedBytes()
    const canCheckpoint = owed + PIECE_BYTES <= this.#heldBytes
    this.#heldBytes = Math.max(0, this.#heldBytes - PIECE_BYTES - (canCheckpoint ? Math.max(0, owed) : 0))
    ftruncateSync(this.#reserve, this.#heldBytes)
    return canCheckpoint ? 'for a checkpoint' : 'a piece'
  }

  close(): void {
    closeSync(this.#reserve)
  }

  /** How much the database file has yet to grow. */
  #owedBytes(): number {
    return this.#pageCount.get()! * PAGE_BYTES - statSync(this.#path).size
  }
}
