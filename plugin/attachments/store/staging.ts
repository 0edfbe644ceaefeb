import type { Principal } from '../../contract.js'
import type { Statements } from '../../sql/statements.js'
import { CONTENT_COLUMNS, type FileFacts, type StoredFile } from './stored-file.js'

/** The account of the whole store. */
export const WHOLE_STORE = '*'

/** Anyone can claim any `from`, so anonymous callers share one quota. */
export function accountOf({ id, anonymous }: Principal): string {
  return anonymous ? 'anonymous' : id
}

/** A file that a principal has uploaded, and may attach. */
export interface StagedFile extends StoredFile {
  state: 'staged'
}

/** Contents, who has staged them, and what that costs. */
export class Staging {
  constructor(private readonly sql: Statements) {}

  /**
   * Makes an open blob the store's one copy of its content. It replaces any earlier copy, so uploading a damaged
   * file again repairs it.
   */
  seal(blob: number, { sha256, size, utf8 }: FileFacts): { content: number; replaced: boolean } {
    this.sql(`UPDATE att_blobs SET state = 'sealed' WHERE id = ?`).run(blob)
    const known = this.sql<number>('SELECT id FROM att_contents WHERE sha256 = ?').pluck().get(sha256)
    if (known !== undefined) {
      this.sql('UPDATE att_contents SET blob = ? WHERE id = ?').run(blob, known)
      return { content: known, replaced: true }
    }
    const insert = this.sql('INSERT INTO att_contents (sha256, blob, size, utf8) VALUES (?, ?, ?, ?)')
    return { content: Number(insert.run(sha256, blob, size, Number(utf8)).lastInsertRowid), replaced: false }
  }

  /** Lets `principal` attach the content until `expiresAt`, or for as long as it already could. */
  stage(
    principal: Principal,
    file: Pick<StoredFile, 'content' | 'name' | 'media_type' | 'size'>,
    expiresAt: number,
  ): void {
    // It costs nothing while one of the principal's own items carries the content.
    const carried = this.sql('SELECT 1 FROM att_parties WHERE content = ? AND principal = ? LIMIT 1')
    const unsent = carried.get(file.content, principal.id) ? 0 : 1
    this.sql(
      `INSERT INTO att_staged (content, principal, account, name, media_type, size, charge, unsent, expires_at)
       VALUES (:content, :principal, :account, :name, :media_type, :size, :size * :unsent, :unsent, :expiresAt)
       ON CONFLICT DO UPDATE SET name = excluded.name, media_type = excluded.media_type,
         expires_at = max(expires_at, excluded.expires_at)`,
    ).run({ ...file, principal: principal.id, account: accountOf(principal), unsent, expiresAt })
  }

  find(principal: Principal, sha256: string, now: number): StagedFile | undefined {
    return this.sql<StagedFile>(
      `SELECT 'staged' AS state, ${CONTENT_COLUMNS}, s.name, s.media_type
       FROM att_contents c JOIN att_staged s ON s.content = c.id
       WHERE c.sha256 = ? AND s.principal = ? AND s.expires_at > ?`,
    ).get(sha256, principal.id, now)
  }

  /** Whoever has staged it. */
  allWithHash(sha256: string): StagedFile[] {
    return this.sql<StagedFile>(
      `SELECT 'staged' AS state, ${CONTENT_COLUMNS}, s.name, s.media_type
       FROM att_contents c JOIN att_staged s ON s.content = c.id WHERE c.sha256 = ?`,
    ).all(sha256)
  }

  /** Removes everyone's stagings of the file's content. */
  removeAll({ content }: StagedFile): void {
    this.sql('DELETE FROM att_staged WHERE content = ?').run(content)
  }

  remove(principal: Principal, sha256: string): void {
    this.sql(
      'DELETE FROM att_staged WHERE content = (SELECT id FROM att_contents WHERE sha256 = ?) AND principal = ?',
    ).run(sha256, principal.id)
  }

  /**
   * The size of the largest file that `principal` has staged, or 0 if none reaches 1 MiB. Smaller uploads are
   * hashed before any byte is stored and never need this, so the index leaves them out.
   */
  largest(principal: Principal): number {
    const select = this.sql<number | null>(
      'SELECT max(size) FROM att_staged WHERE principal = ? AND size >= 1048576',
    )
    return select.pluck().get(principal.id) ?? 0
  }

  /** How many of an account's stagings none of its items carries. */
  unsent(account: string): number {
    return this.sql<number>('SELECT files FROM att_unsent WHERE account = ?').pluck().get(account) ?? 0
  }

  /** The most unsent bytes, and the most unsent files, that any one account has. */
  largestAccounts(): { bytes: number; files: number } {
    return this.sql<{ bytes: number; files: number }>(
      `SELECT (SELECT coalesce(max(bytes), 0) FROM att_usage WHERE account <> ? AND account NOT GLOB 'peer:*') AS bytes,
         (SELECT coalesce(max(files), 0) FROM att_unsent) AS files`,
    ).get(WHOLE_STORE)!
  }

  usage(account: string): number {
    return this.sql<number>('SELECT bytes FROM att_usage WHERE account = ?').pluck().get(account) ?? 0
  }

  /** Removes a batch of expired stagings; returns how many. */
  expire(now: number, limit: number): number {
    return this.sql('DELETE FROM att_staged WHERE expires_at <= ? LIMIT ?').run(now, limit).changes
  }
}
