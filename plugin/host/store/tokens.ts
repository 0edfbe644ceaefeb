import type { Statements } from '../../sql/statements.js'

export interface TokenRow {
  id: string
  session: string
  secret_hash: string
  created_at: number
  expires_at: number | null
  last_used_at: number | null
}

const UNEXPIRED = '(expires_at IS NULL OR expires_at > :now)'

export class TokenTable {
  constructor(private readonly sql: Statements) {}

  withHash(hash: string, now: number): TokenRow | undefined {
    return this.sql<TokenRow>(`SELECT * FROM host_tokens WHERE secret_hash = :hash AND ${UNEXPIRED}`).get({
      hash,
      now,
    })
  }

  /** A session's unexpired tokens, oldest first. */
  of(session: string, now: number): TokenRow[] {
    return this.sql<TokenRow>(
      `SELECT * FROM host_tokens WHERE session = :session AND ${UNEXPIRED} ORDER BY rowid`,
    ).all({ session, now })
  }

  /** Every unexpired token, oldest first. */
  all(now: number): TokenRow[] {
    return this.sql<TokenRow>(`SELECT * FROM host_tokens WHERE ${UNEXPIRED} ORDER BY rowid`).all({ now })
  }

  insert(row: TokenRow): void {
    this.sql(
      `INSERT INTO host_tokens (id, session, secret_hash, created_at, expires_at, last_used_at)
       VALUES (:id, :session, :secret_hash, :created_at, :expires_at, :last_used_at)`,
    ).run(row)
  }

  touch(id: string, now: number): void {
    this.sql('UPDATE host_tokens SET last_used_at = ? WHERE id = ?').run(now, id)
  }

  /** False when the session has no such token. */
  remove(session: string, id: string): boolean {
    return this.sql('DELETE FROM host_tokens WHERE session = ? AND id = ?').run(session, id).changes > 0
  }

  removeAllOf(session: string): void {
    this.sql('DELETE FROM host_tokens WHERE session = ?').run(session)
  }

  /** Removes a batch of expired tokens; returns how many. */
  purge(now: number): number {
    return this.sql('DELETE FROM host_tokens WHERE expires_at <= ? LIMIT 256').run(now).changes
  }
}
