// The plugin knows callers only as opaque principals. The host's tables say who they are.
import type { Database } from 'better-sqlite3'
import { cleanLabel, type Party } from '../../host/parties.js'
import { ItemTable, type Outcome } from '../../host/store/items.js'
import { SessionTable } from '../../host/store/sessions.js'
import { statements } from '../../sql/statements.js'

export interface ItemParties {
  sender: Party
  recipient: Party
  outcome: Outcome
}

export class PartyFinder {
  readonly #items: ItemTable
  readonly #sessions: SessionTable
  /** An item's files are listed one after another. */
  #lastItem: (ItemParties & { id: string }) | undefined

  constructor(db: Database) {
    const sql = statements(db)
    this.#items = new ItemTable(sql)
    this.#sessions = new SessionTable(sql)
  }

  /** Undefined for an item that a sweep has just removed. */
  ofItem(id: string): ItemParties | undefined {
    if (this.#lastItem?.id !== id) this.#lastItem = this.#items.get(id)
    return this.#lastItem
  }

  /** The reverse of the host's `principalOf`, which gives `KIND:NODE:NAME`. */
  ofPrincipal(principal: string): Party {
    const [kind, node, name = ''] = principal.split(':') as [Party['kind'], string?, string?]
    const label = kind === 'anonymous' ? cleanLabel(name) : this.#sessions.get(name)?.label
    return { kind, name, label: label ?? undefined, node: node || undefined }
  }
}
