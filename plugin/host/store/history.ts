// The items in the order in which they were stored, for the owner. No call keeps a snapshot open.
import type { Statements } from '../../sql/statements.js'

/** Where an item stands among the others. Once it is removed, a later one may get its position. */
export interface ItemPlace {
  position: number
  id: string
  created_at: number
  purged_at: number | null
}

const PLACES = 'SELECT position, id, created_at, purged_at FROM host_items'
const ITEMS_A_BATCH = 100

export class History {
  constructor(private readonly sql: Statements) {}

  placeOf(id: string): ItemPlace | undefined {
    return this.sql<ItemPlace>(`${PLACES} WHERE id = ?`).get(id)
  }

  /** The items stored last, the last first. */
  latest(): ItemPlace[] {
    return this.sql<ItemPlace>(`${PLACES} ORDER BY position DESC LIMIT ${ITEMS_A_BATCH}`).all()
  }

  /** The position before that of the first item from `time` on; undefined if there is none. */
  startOf(time: number): number | undefined {
    const first = this.sql<number | null>(
      'SELECT min(position) FROM host_items INDEXED BY host_items_by_time WHERE created_at >= ?',
    )
    const position = first.pluck().get(time) ?? undefined
    return position && position - 1
  }

  /** A batch of the items after a position. */
  after(position: number): ItemPlace[] {
    return this.sql<ItemPlace>(`${PLACES} WHERE position > ? ORDER BY position LIMIT ${ITEMS_A_BATCH}`).all(
      position,
    )
  }

  /** The ids of the other items that have this one's text. */
  withSameText(id: string): string[] {
    return this.sql<string>(
      `SELECT other.id FROM host_items item, host_items other
       WHERE item.id = ? AND item.purged_at IS NULL AND other.id <> item.id
         AND octet_length(other.text) = octet_length(item.text) AND other.text = item.text ORDER BY other.position`,
    )
      .pluck()
      .all(id)
  }

  /** Inside a write. */
  replaceText(id: string, text: string, now: number): void {
    this.sql('PRAGMA secure_delete = ON').run()
    try {
      this.sql('UPDATE host_items SET text = ?, purged_at = coalesce(purged_at, ?) WHERE id = ?').run(
        text,
        now,
        id,
      )
    } finally {
      this.sql('PRAGMA secure_delete = FAST').run()
    }
  }
}
