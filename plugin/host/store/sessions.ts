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

export class SessionTable {
  constructor(private readonly sql: Statements) {}

  get(id: string): SessionRow | undefined {
    return this.sql<SessionRow>('SELECT * FROM host_sessions WHERE id = ?').get(id)
  }

  /** The most recently seen first. */
  labelled(label: string): SessionRow[] {
    return this.sql<SessionRow>(
      'SELECT * FROM host_sessions WHERE label = ? ORDER BY last_seen DESC, rowid DESC',
    ).all(label)
  }

  seenSince(time: number): SessionRow[] {
    return this.sql<SessionRow>(
      'SELECT * FROM host_sessions WHERE last_seen >= ? ORDER BY last_seen DESC',
    ).all(time)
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

  /** Removes a batch of sessions last seen by `time`; returns how many. */
  purge(time: number): number {
    return this.sql('DELETE FROM host_sessions WHERE last_seen <= ? LIMIT 256').run(time).changes
  }
}
