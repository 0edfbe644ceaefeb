import { crc32 } from 'node:zlib'
import type { Database } from 'better-sqlite3'
import { XmsgError } from '../../wire/errors.js'
import type { Statements } from '../../sql/statements.js'

/** Small enough that reading a page of a file is cheap, and large enough that the cost of each row hardly counts. */
export const ROW_BYTES = 256 * 1024

interface BlobRow {
  start: number
  data: Buffer
}

/** Bytes, in checksummed rows. */
export class Blobs {
  /** How many uploads and downloads are using each blob. */
  readonly #pins = new Map<number, number>()
  readonly #scratch = Buffer.allocUnsafeSlow(ROW_BYTES)
  /** A reader that pages forward through a row has it read and checked only once. */
  #lastRead: { blob: number; position: number; row: BlobRow } | undefined

  constructor(
    private readonly db: Database,
    private readonly sql: Statements,
  ) {}

  /** Keeps a blob from collection until the function returned is called. */
  pin(blob: number): () => void {
    this.#pins.set(blob, (this.#pins.get(blob) ?? 0) + 1)
    return () => {
      const left = this.#pins.get(blob)! - 1
      if (left > 0) this.#pins.set(blob, left)
      else this.#pins.delete(blob)
    }
  }

  /** Call it when a new blob may have taken the id of one that was collected. */
  forgetLastRead(): void {
    this.#lastRead = undefined
  }

  create(account: string): number {
    this.forgetLastRead()
    return Number(
      this.sql(`INSERT INTO att_blobs (state, account, size) VALUES ('open', ?, 0)`).run(account)
        .lastInsertRowid,
    )
  }

  /** Adds `pieces` to an open blob of `start` bytes. They count as one chunk. */
  append(blob: number, start: number, pieces: readonly Buffer[]): void {
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0)
    const grow = this.sql(`UPDATE att_blobs SET size = size + ? WHERE id = ? AND state = 'open' AND size = ?`)
    if (grow.run(length, blob, start).changes === 0)
      throw new Error('a blob changed while it was being written')
    const insert = this.sql(
      'INSERT INTO att_rows (blob, start, chunk_length, checksum, data) VALUES (?, ?, ?, ?, ?)',
    )
    let position = start
    for (const row of this.#rowsOf(pieces)) {
      insert.run(blob, position, position === start ? length : null, crc32(row), row)
      position += row.length
    }
  }

  /** The length of the chunk that was appended at `start`, if one was. */
  chunkLength(blob: number, start: number): number | undefined {
    const select = this.sql<number | null>('SELECT chunk_length FROM att_rows WHERE blob = ? AND start = ?')
    return select.pluck().get(blob, start) ?? undefined
  }

  /** The bytes from `start` up to `end`, a row at a time. Each row is checked before any of it is given out. */
  *pieces(blob: number, start: number, end: number): Generator<Buffer, void> {
    for (let position = start; position < end;) {
      const row = this.#rowAt(blob, position)
      const piece = row.data.subarray(position - row.start, end - row.start)
      position += piece.length
      yield piece
    }
  }

  read(blob: number, start: number, end: number): Buffer {
    const pieces = [...this.pieces(blob, start, end)]
    return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces)
  }

  /** Gives up the open blobs that no upload or fetch will go on with: what failed uploads and killed daemons leave. */
  abandonOrphans(): void {
    this.sql(
      `UPDATE att_blobs SET state = 'garbage' WHERE state <> 'sealed' AND state = 'open'
       AND id NOT IN (SELECT blob FROM att_uploads)
       AND id NOT IN (SELECT blob FROM att_remote WHERE NOT arrived AND blob IS NOT NULL)
       AND id NOT IN (SELECT value FROM json_each(?))`,
    ).run(this.#pinned())
  }

  /** When these bytes become garbage, or a copy that replaces them does, they are overwritten and not just freed. */
  overwriteWhenCollected(blob: number): void {
    this.sql('UPDATE att_blobs SET overwrite = 1 WHERE id = ?').run(blob)
  }

  /** Deletes up to `maxRows` rows of ordinary garbage; false when there was none left. */
  collect(maxRows: number): boolean {
    return this.#deleteRows(this.#garbage({ overwrite: false, limit: maxRows }), maxRows)
  }

  /** As `collect`, for the garbage that is to be overwritten: SQLite fills the pages that it frees with zeros. */
  overwrite(maxRows: number): boolean {
    const garbage = this.#garbage({ overwrite: true, limit: maxRows })
    if (garbage.length === 0) return false
    this.db.pragma('secure_delete = ON')
    try {
      return this.#deleteRows(garbage, maxRows)
    } finally {
      this.db.pragma('secure_delete = FAST')
    }
  }

  /** Whether garbage that is to be overwritten is still there. */
  awaitsOverwriting(): boolean {
    const garbage = `SELECT 1 FROM att_blobs WHERE state <> 'sealed' AND state = 'garbage' AND overwrite = 1`
    return this.sql(garbage).get() !== undefined
  }

  #garbage({ overwrite, limit }: { overwrite: boolean; limit: number }): number[] {
    return this.sql<number>(
      `SELECT id FROM att_blobs WHERE state <> 'sealed' AND state = 'garbage' AND overwrite = ?
       AND id NOT IN (SELECT value FROM json_each(?)) LIMIT ?`,
    )
      .pluck()
      .all(Number(overwrite), this.#pinned(), limit)
  }

  #deleteRows(garbage: readonly number[], maxRows: number): boolean {
    let budget = maxRows
    for (const blob of garbage) {
      budget -= this.sql('DELETE FROM att_rows WHERE blob = ? LIMIT ?').run(blob, budget).changes
      if (budget === 0) break
      this.sql('DELETE FROM att_blobs WHERE id = ?').run(blob)
    }
    return garbage.length > 0
  }

  #rowAt(blob: number, position: number): BlobRow {
    const holds = ({ start, data }: BlobRow): boolean => position < start + data.length
    const last = this.#lastRead
    if (last?.blob === blob && position > last.position && holds(last.row)) {
      last.position = position
      return last.row
    }
    const row = this.sql<BlobRow & { checksum: number }>(
      'SELECT start, checksum, data FROM att_rows WHERE blob = ? AND start <= ? ORDER BY start DESC LIMIT 1',
    ).get(blob, position)
    if (!row || !Buffer.isBuffer(row.data) || !holds(row) || crc32(row.data) !== row.checksum) {
      throw new XmsgError(
        'integrity',
        'the stored bytes of this file are damaged; uploading it again repairs them',
      )
    }
    this.#lastRead = { blob, position, row }
    return row
  }

  #pinned(): string {
    return JSON.stringify([...this.#pins.keys()])
  }

  /** Regroups pieces into rows. Each row is valid only until the next is asked for. */
  *#rowsOf(pieces: readonly Buffer[]): Generator<Buffer, void> {
    let filled = 0
    for (const piece of pieces) {
      for (let taken = 0; taken < piece.length;) {
        const copied = piece.copy(this.#scratch, filled, taken)
        taken += copied
        filled = (filled + copied) % ROW_BYTES
        if (filled === 0) yield this.#scratch
      }
    }
    if (filled > 0) yield this.#scratch.subarray(0, filled)
  }
}
