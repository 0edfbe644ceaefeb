import type { Statements } from '../../sql/statements.js'

/** What the items of one account add up to. */
export interface Usage {
  /** A principal's id, `peer:NODE` or `anonymous`. */
  account: string
  items: number
  bytes: number
}

/** The running totals that triggers keep of host_items. */
export class UsageTable {
  constructor(private readonly sql: Statements) {}

  /** Of the account that a stored item counts against. */
  ofSender(itemId: string): Usage {
    return this.sql<Usage>(
      'SELECT * FROM host_usage WHERE account = (SELECT account FROM host_items WHERE id = ?)',
    ).get(itemId)!
  }

  all(): Usage[] {
    return this.sql<Usage>('SELECT * FROM host_usage').all()
  }
}
