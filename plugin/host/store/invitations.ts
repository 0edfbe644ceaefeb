import type { Statements } from '../../sql/statements.js'

interface InvitationRow {
  secret_hash: string
  nickname: string
  /** As JSON. */
  allow: string
  expires_at: number
  /** The pin of the node that has joined. */
  used_by: string | null
}

/** An invitation is remembered this long after its end, so that a late joiner is told why it is refused. */
const REMEMBERED_SECONDS = 86_400

export class InvitationTable {
  constructor(private readonly sql: Statements) {}

  get(secretHash: string): InvitationRow | undefined {
    return this.sql<InvitationRow>('SELECT * FROM host_invitations WHERE secret_hash = ?').get(secretHash)
  }

  anyOpen(now: number): boolean {
    return (
      this.sql('SELECT 1 FROM host_invitations WHERE used_by IS NULL AND expires_at > ?').get(now) !==
      undefined
    )
  }

  save(row: InvitationRow): void {
    this.sql(
      `REPLACE INTO host_invitations (secret_hash, nickname, allow, expires_at, used_by)
       VALUES (:secret_hash, :nickname, :allow, :expires_at, :used_by)`,
    ).run(row)
  }

  /** Ends those for one nickname, or all. */
  end(nickname?: string): void {
    this.sql('DELETE FROM host_invitations WHERE nickname = coalesce(?, nickname)').run(nickname ?? null)
  }

  /** Returns how many it has removed. */
  purge(now: number): number {
    return this.sql('DELETE FROM host_invitations WHERE expires_at <= ?').run(now - REMEMBERED_SECONDS)
      .changes
  }
}
