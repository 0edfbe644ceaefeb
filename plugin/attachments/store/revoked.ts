import type { Statements } from '../../sql/statements.js'
import type { Ref } from '../../wire/types.js'

/** What is remembered of a revoked file until its item expires. */
export interface RevokedFile extends Ref {
  state: 'revoked'
  item: string
  position: number
  read_at: number | null
  revoked_at: number
  /** When the owner purged it, then or later. */
  purged_at?: number | null
  expires_at: number
  /** What the other node said: that it has dropped its copy, or, asked for the file, that it is gone. */
  peer_said: 'dropped' | 'gone' | null
}

const SELECT = `SELECT 'revoked' AS state, item, position, name, size, media_type, sha256, read_at, revoked_at, purged_at, expires_at, peer_said FROM att_revoked`

/** The files that were taken back. */
export class RevokedFiles {
  constructor(private readonly sql: Statements) {}

  add(file: Omit<RevokedFile, 'state'>): void {
    this.sql(
      `INSERT INTO att_revoked (item, position, name, size, media_type, sha256, read_at, revoked_at, expires_at, peer_said)
       VALUES (:item, :position, :name, :size, :media_type, :sha256, :read_at, :revoked_at, :expires_at, :peer_said)`,
    ).run(file)
  }

  /** Records that a party has revoked the file. False if that party had done so before. */
  noteRevoker({ item, position }: RevokedFile, party: 'sender' | 'recipient'): boolean {
    const update = `UPDATE att_revoked SET by_${party} = 1 WHERE item = ? AND position = ? AND NOT by_${party}`
    return this.sql(update).run(item, position).changes > 0
  }

  noteDropped({ item, position }: RevokedFile): void {
    this.sql(`UPDATE att_revoked SET peer_said = 'dropped' WHERE item = ? AND position = ?`).run(
      item,
      position,
    )
  }

  notePurged({ item, position }: RevokedFile, time: number): void {
    this.sql('UPDATE att_revoked SET purged_at = coalesce(purged_at, ?) WHERE item = ? AND position = ?').run(
      time,
      item,
      position,
    )
  }

  allWithHash(sha256: string): RevokedFile[] {
    return this.sql<RevokedFile>(`${SELECT} WHERE sha256 = ?`).all(sha256)
  }

  ofItem(item: string): RevokedFile[] {
    return this.sql<RevokedFile>(`${SELECT} WHERE item = ? ORDER BY position`).all(item)
  }

  /** Removes a batch of expired records; returns how many. */
  expire(now: number, limit: number): number {
    return this.sql('DELETE FROM att_revoked WHERE expires_at <= ? LIMIT ?').run(now, limit).changes
  }
}
