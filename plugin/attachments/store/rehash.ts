import { createHash } from 'node:crypto'
import type { Database } from 'better-sqlite3'
import { XmsgError } from '../../wire/errors.js'
import { type Statements, statements } from '../../sql/statements.js'
import { isCorruption } from './audit.js'
import { BYTES_A_SNAPSHOT, type ContentReader, contentReader } from './contents.js'

/** The table that rehashing reads through. */
export const BYTES_TABLE = 'att_rows'

interface ContentRow {
  id: number
  sha256: string
  size: number
}

export interface Damage {
  sha256: string
  size: number
  cause: string
  messages: { message_id: string; index: number; name: string }[]
  staged: { principal: string; name: string }[]
}

/** Reads every file back and compares its hash, while a daemon may be replacing and collecting them. */
export class Rehasher {
  readonly #sql: Statements
  readonly #read: ContentReader

  constructor(db: Database) {
    this.#sql = statements(db)
    this.#read = contentReader(db)
  }

  /** Each file that was there at the start and has not been collected since, with its damage if it has any. */
  *files(): Generator<{ size: number; damage?: Damage }, void> {
    const last = this.#sql<number | null>('SELECT max(id) FROM att_contents').pluck().get()
    const after = this.#sql<ContentRow>(
      'SELECT id, sha256, size FROM att_contents WHERE id > ? AND id <= ? ORDER BY id LIMIT 1',
    )
    for (let content = after.get(0, last); content; content = after.get(content.id, last)) {
      const result = this.#check(content)
      if (!result) continue
      yield { size: content.size, damage: result.cause ? this.#describe(content, result.cause) : undefined }
    }
  }

  #check(content: ContentRow): { cause?: string } | undefined {
    const hash = createHash('sha256')
    try {
      for (let start = 0; start < content.size; start += BYTES_A_SNAPSHOT) {
        const pieces = this.#read(content.sha256, start, Math.min(start + BYTES_A_SNAPSHOT, content.size))
        if (!pieces) return undefined
        for (const piece of pieces) hash.update(piece)
      }
    } catch (error) {
      if (isCorruption(error)) return { cause: 'its pages cannot be read' }
      if (error instanceof XmsgError) return { cause: 'a row is missing or fails its checksum' }
      throw error
    }
    return hash.digest('hex') === content.sha256 ? {} : { cause: 'its bytes have another hash' }
  }

  #describe({ id, sha256, size }: ContentRow, cause: string): Damage {
    const messages = this.#sql<Damage['messages'][number]>(
      `SELECT item AS message_id, position AS "index", name FROM att_files WHERE content = ? ORDER BY id`,
    ).all(id)
    const staged = this.#sql<Damage['staged'][number]>(
      'SELECT principal, name FROM att_staged WHERE content = ?',
    ).all(id)
    return { sha256, size, cause, messages, staged }
  }
}
