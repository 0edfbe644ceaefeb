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

/** Anyone can claim any `from`, so an anonymous caller is marked. */
export function nameOf({ kind, name, label, node }: Party): string {
  return `${label ?? name}${node ? `@${node}` : ''}${kind === 'anonymous' ? ' (anon)' : ''}`
}

/** `wanted` is a label or an id, with or without `@NODE`. */
export function isCalled(party: Party | undefined, wanted: string | undefined): boolean {
  if (wanted === undefined) return true
  if (party === undefined) return false
  const [name, node = party.node] = wanted.split('@')
  // An id is unique, and the database does not record the name of its own node.
  if (party.kind === 'instance' && name === party.name) return true
  return (name === party.label || name === party.name) && node === party.node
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
