import type { Statements } from '../../sql/statements.js'

/** Something that waits for a peer. */
export interface OutboxRow {
  node: string
  item: string
  /** A plugin's request about the item as JSON, or '' for the item itself. */
  request: string
  /** By these, what must wait is told from what may go. */
  sender: string
  recipient: string
  held_at: number
  expires_at: number
}

/** The messages and replies that wait for one peer, and when the oldest of them was sent. */
interface HeldMail {
  held: number
  held_since?: number
}

export class OutboxTable {
  constructor(private readonly sql: Statements) {}

  add(row: OutboxRow): void {
    this.sql(
      `INSERT OR IGNORE INTO host_outbox (node, item, request, sender, recipient, held_at, expires_at)
       VALUES (:node, :item, :request, :sender, :recipient, :held_at, :expires_at)`,
    ).run(row)
  }

  /** False if it was no longer there. */
  remove({ item, request }: OutboxRow): boolean {
    return this.sql('DELETE FROM host_outbox WHERE item = ? AND request = ?').run(item, request).changes > 0
  }

  /** A peer's unexpired rows, oldest first. A request is left out until its item has gone. */
  ready(node: string, now: number): IterableIterator<OutboxRow> {
    return this.sql<OutboxRow>(
      `SELECT * FROM host_outbox o WHERE node = ? AND +expires_at > ?
         AND (request = '' OR NOT EXISTS (SELECT 1 FROM host_outbox WHERE item = o.item AND request = ''))
       ORDER BY position`,
    ).iterate(node, now)
  }

  /** A batch of a peer's rows. */
  of(node: string): OutboxRow[] {
    return this.sql<OutboxRow>('SELECT * FROM host_outbox WHERE node = ? ORDER BY position LIMIT 64').all(
      node,
    )
  }

  /** A batch of the rows that have expired. */
  expired(now: number): OutboxRow[] {
    return this.sql<OutboxRow>('SELECT * FROM host_outbox WHERE expires_at <= ? LIMIT 64').all(now)
  }

  /** The peers that anything waits for. */
  nodes(): string[] {
    return this.sql<string>('SELECT DISTINCT node FROM host_outbox').pluck().all()
  }

  mailFor(node: string): HeldMail {
    const { held, since } = this.sql<{ held: number; since: number | null }>(
      `SELECT count(*) AS held, min(held_at) AS since FROM host_outbox WHERE node = ? AND request = ''`,
    ).get(node)!
    return { held, held_since: since ?? undefined }
  }
}
