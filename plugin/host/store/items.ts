import type { Statements } from '../../sql/statements.js'
import type { ReplyRecord, SendResult } from '../../wire/types.js'
import { MAX_REPLIES_PER_ANSWER, MAX_REPLY_BYTES_PER_ANSWER } from '../limits.js'
import type { Party } from '../parties.js'

/** What plugins add to an item. */
export interface Extras {
  envelopeLines: string[]
  fields: Record<string, unknown>
}

/** A message's outcome, or a reply's push outcome. Either is `held` in the outbox, and `failed` once that gives it up. */
export type Outcome = SendResult['outcome'] | ReplyRecord['pushOutcome'] | 'held' | 'failed'

export interface StoredItem {
  id: string
  threadId: string
  inReplyTo: string | null
  replySeq: number | null
  /** The local session that has yet to acknowledge it. */
  queue: string | null
  outcome: Outcome
  createdAt: number
  expiresAt: number
  sender: Party
  recipient: Party
  extras: Extras
  text: string
}

type Row = Omit<StoredItem, 'sender' | 'recipient' | 'extras'> &
  Record<'sender' | 'recipient' | 'extras', string>

const SELECT = `SELECT id, thread_id AS threadId, in_reply_to AS inReplyTo, reply_seq AS replySeq, queue, outcome,
  created_at AS createdAt, expires_at AS expiresAt, sender, recipient, extras, text FROM host_items`

function parse(row: Row): StoredItem {
  return {
    ...row,
    sender: JSON.parse(row.sender) as Party,
    recipient: JSON.parse(row.recipient) as Party,
    extras: JSON.parse(row.extras) as Extras,
  }
}

export class ItemTable {
  constructor(private readonly sql: Statements) {}

  /** Also an expired item, until it is purged. */
  get(id: string): StoredItem | undefined {
    const row = this.sql<Row>(`${SELECT} WHERE id = ?`).get(id)
    return row && parse(row)
  }

  /** The first of the replies in a range of `seq`: as many as fit one answer, and at least one. */
  repliesTo(id: string, { after, last }: { after: number; last: number }): StoredItem[] {
    const replies: StoredItem[] = []
    let bytes = 0
    const rows = this.sql<Row>(
      `${SELECT} WHERE in_reply_to = ? AND reply_seq > ? AND reply_seq <= ? ORDER BY reply_seq LIMIT ?`,
    ).iterate(id, after, last, MAX_REPLIES_PER_ANSWER)
    for (const row of rows) {
      bytes += Buffer.byteLength(JSON.stringify(row.text) + row.extras)
      if (bytes > MAX_REPLY_BYTES_PER_ANSWER && replies.length > 0) break
      replies.push(parse(row))
    }
    return replies
  }

  *allRepliesTo(id: string): Generator<StoredItem> {
    for (const row of this.sql<Row>(`${SELECT} WHERE in_reply_to = ?`).iterate(id)) yield parse(row)
  }

  nextReplySeq(id: string): number {
    return this.sql<number>('SELECT coalesce(max(reply_seq), 0) + 1 FROM host_items WHERE in_reply_to = ?')
      .pluck()
      .get(id)!
  }

  /** The ids of a session's unexpired items, oldest first. */
  queued(session: string, now: number): string[] {
    return this.sql<string>('SELECT id FROM host_items WHERE queue = ? AND +expires_at > ? ORDER BY position')
      .pluck()
      .all(session, now)
  }

  /** As `queued`, without those of anonymous senders. */
  queuedByIdentified(session: string, now: number): string[] {
    return this.sql<string>(
      `SELECT id FROM host_items WHERE queue = ? AND +expires_at > ? AND sender ->> 'kind' != 'anonymous'
       ORDER BY position`,
    )
      .pluck()
      .all(session, now)
  }

  insert(item: StoredItem): void {
    this.sql(
      `INSERT INTO host_items (id, thread_id, in_reply_to, reply_seq, queue, outcome, created_at, expires_at,
         sender, recipient, extras, text)
       VALUES (:id, :threadId, :inReplyTo, :replySeq, :queue, :outcome, :createdAt, :expiresAt,
         :sender, :recipient, :extras, :text)`,
    ).run({
      ...item,
      sender: JSON.stringify(item.sender),
      recipient: JSON.stringify(item.recipient),
      extras: JSON.stringify(item.extras),
    })
  }

  /** Records what has become of an item for a peer. */
  settle(id: string, outcome: Outcome, recipient: Party): void {
    this.sql('UPDATE host_items SET outcome = ?, recipient = ? WHERE id = ?').run(
      outcome,
      JSON.stringify(recipient),
      id,
    )
  }

  /** False when the session has no such item queued. */
  acknowledge(session: string, id: string): boolean {
    return (
      this.sql(
        `UPDATE host_items SET queue = NULL, outcome = iif(outcome = 'queued', 'delivered', outcome)
         WHERE id = ? AND queue = ?`,
      ).run(id, session).changes > 0
    )
  }

  remove(id: string): void {
    this.sql('DELETE FROM host_items WHERE id = ?').run(id)
  }

  /** Removes a batch of expired items; returns how many. A held one stays until its sender has been told. */
  purge(now: number): number {
    return this.sql(`DELETE FROM host_items WHERE expires_at <= ? AND outcome IS NOT 'held' LIMIT 64`).run(
      now,
    ).changes
  }
}
