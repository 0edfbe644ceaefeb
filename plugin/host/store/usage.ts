import type { Statements } from '../../sql/statements.js'

/** What the items of one account add up to. */
export interface Usage {
  /** A principal's id, `peer:NODE` or `anonymous`. */
  account: string
  items: number
  bytes: number
}

/** Totals of host_items. Triggers keep those of the accounts. */
export class UsageTable {
  constructor(private readonly sql: Statements) {}

  /** Of the account that a stored item counts against. */
  ofSender(itemId: string): Usage {
    return this.sql<Usage>(
      'SELECT * FROM host_usage WHERE account = (SELECT account FROM host_items WHERE id = ?)',
    ).get(itemId)!
  }

  queued(): number {
    return this.sql<number>('SELECT count(*) FROM host_items WHERE queue IS NOT NULL').pluck().get()!
  }

  /** The queues that are full, or whose oldest item is from before `time`: those that have waited longest. */
  stuckQueues(time: number, cap: number, limit: number): { queue: string; queued: number; since: number }[] {
    return this.sql<{ queue: string; queued: number; since: number }>(
      `SELECT q.queue, queued, created_at AS since
       FROM (SELECT queue, count(*) AS queued, min(position) AS first FROM host_items WHERE queue IS NOT NULL GROUP BY queue) q
       CROSS JOIN host_items ON position = first WHERE created_at <= ? OR queued >= ? ORDER BY first LIMIT ?`,
    ).all(time, cap, limit)
  }

  all(): Usage[] {
    return this.sql<Usage>('SELECT * FROM host_usage').all()
  }
}
