import type { Statements } from '../../sql/statements.js'

export interface SessionRow {
  id: string
  kind: 'instance' | 'service'
  harness: string
  label: string | null
  secret_hash: string | null
  released: number
  registered_at: number
  last_seen: number
}

export interface SessionFilter {
  name?: string
  kind?: string
}

/** A session has expired if it was last seen by the time `seenBy`, unless it has a token that is valid `now`. */
export interface Expiry {
  seenBy: number
  now: number
}

const EXPIRED = `last_seen <= :seenBy AND NOT EXISTS (
  SELECT 1 FROM host_tokens WHERE session = host_sessions.id AND (expires_at IS NULL OR expires_at > :now))`

export class SessionTable {
  constructor(private readonly sql: Statements) {}

  get(id: string): SessionRow | undefined {
    return this.sql<SessionRow>('SELECT * FROM host_sessions WHERE id = ?').get(id)
  }

  /** The session with this label that was seen last, of those that are released or not, and that have not expired. */
  newestLabelled(label: string, released: boolean, expiry: Expiry): SessionRow | undefined {
    return this.sql<SessionRow>(
      `SELECT * FROM host_sessions WHERE label = :label AND released = :released AND NOT (${EXPIRED})
       ORDER BY last_seen DESC, rowid DESC LIMIT 1`,
    ).get({ label, released: Number(released), ...expiry })
  }

  /** Those seen most lately first, without the expired. `name` is an id or a label. */
  seenSince(time: number, expiry: Expiry, { name, kind }: SessionFilter, limit: number): SessionRow[] {
    return this.sql<SessionRow>(
      `SELECT * FROM host_sessions WHERE last_seen >= :time AND NOT (${EXPIRED})
         AND (:name IS NULL OR :name IN (id, label)) AND (:kind IS NULL OR kind = :kind)
       ORDER BY last_seen DESC LIMIT :limit`,
    ).all({ time, ...expiry, name: name ?? null, kind: kind ?? null, limit })
  }

  hasExpired(id: string, expiry: Expiry): boolean {
    return (
      this.sql(`SELECT 1 FROM host_sessions WHERE id = :id AND ${EXPIRED}`).get({ id, ...expiry }) !==
      undefined
    )
  }

  save(row: SessionRow): void {
    this.sql(
      `REPLACE INTO host_sessions (id, kind, harness, label, secret_hash, released, registered_at, last_seen)
       VALUES (:id, :kind, :harness, :label, :secret_hash, :released, :registered_at, :last_seen)`,
    ).run(row)
  }

  touch(id: string, now: number): void {
    this.sql('UPDATE host_sessions SET last_seen = ? WHERE id = ?').run(now, id)
  }

  relabel(id: string, label: string | undefined): void {
    this.sql('UPDATE host_sessions SET label = ? WHERE id = ?').run(label ?? null, id)
  }

  release(id: string): void {
    this.sql('UPDATE host_sessions SET released = 1, secret_hash = NULL WHERE id = ?').run(id)
  }

  /** Removes a batch of expired sessions; returns how many. */
  purge(expiry: Expiry): number {
    return this.sql(`DELETE FROM host_sessions WHERE ${EXPIRED} LIMIT 256`).run(expiry).changes
  }
}
