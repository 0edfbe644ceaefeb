import type { Database } from 'better-sqlite3'
import { type ListedItemFile, type ListedStaging, storedFiles } from '../../attachments/store/listing.js'
import { isUndelivered } from '../../client/messages/held.js'
import type { Party } from '../../host/parties.js'
import type { Ref } from '../../wire/types.js'
import { oneLine, printable, printPieces } from '../terminal.js'
import { formatSize } from '../values.js'
import { openCurrentSchema } from './database.js'
import { isCalled, type ItemParties, nameOf, PartyFinder } from './parties.js'

interface ListOptions {
  from?: string
  to?: string
  json?: boolean
}

interface Entry {
  message_id?: string
  index?: number
  from: string
  to?: string
  state: string
  read_at?: number
  received_bytes?: number
  expires_at: number
  attachment: Ref
}

/** Fixed, since the first rows are printed before the longest cell is known. A longer cell pushes the rest along. */
const COLUMNS = { MESSAGE: 26, INDEX: 5, FROM: 16, TO: 16, SIZE: 10, EXPIRES: 17, STATE: 8, NAME: 0 }
const WIDTHS = Object.values(COLUMNS)

function stateOf(
  { state }: ListedItemFile | ListedStaging,
  { recipient, outcome }: Partial<ItemParties>,
): string {
  if (state !== 'unread' || recipient?.node === undefined || !isUndelivered(outcome)) return state
  return outcome === 'held' ? 'held' : 'undelivered'
}

function entryOf(file: ListedItemFile | ListedStaging, sender: Party, item: Partial<ItemParties>): Entry {
  const { recipient } = item
  const { read_at, expires_at, name, size, media_type, sha256 } = file
  return {
    ...(file.state !== 'unsent' && {
      message_id: file.item,
      index: file.position,
      received_bytes: file.received_bytes ?? undefined,
    }),
    from: nameOf(sender),
    to: recipient && nameOf(recipient),
    state: stateOf(file, item),
    read_at: read_at ?? undefined,
    expires_at,
    attachment: { name, size, media_type, sha256 },
  }
}

/** In batches, none of them empty. */
function* entriesOf(db: Database, { from, to }: ListOptions): Generator<Entry[], void> {
  const finder = new PartyFinder(db)
  for (const files of storedFiles(db)) {
    const entries = files.flatMap((file) => {
      const item: Partial<ItemParties> =
        file.state !== 'unsent'
          ? (finder.ofItem(file.item) ?? {})
          : { sender: finder.ofPrincipal(file.principal) }
      const { sender, recipient } = item
      return sender && isCalled(sender, from) && isCalled(recipient, to) ? entryOf(file, sender, item) : []
    })
    if (entries.length > 0) yield entries
  }
}

function lineOf(cells: string[]): string {
  return `${cells.map((cell, column) => oneLine(cell).padEnd(WIDTHS[column]!)).join('  ')}\n`
}

function rowOf({ message_id = '-', index, from, to = '-', attachment, expires_at, state }: Entry): string {
  const expires = `${new Date(expires_at * 1000).toISOString().slice(0, 16)}Z`
  return lineOf([
    message_id,
    `${index ?? '-'}`,
    from,
    to,
    formatSize(attachment.size),
    expires,
    state,
    attachment.name,
  ])
}

function* asTable(batches: Iterable<Entry[]>): Generator<string, void> {
  let head = lineOf(Object.keys(COLUMNS))
  for (const entries of batches) {
    yield head + entries.map(rowOf).join('')
    head = ''
  }
  if (head) yield 'no files\n'
}

function* asJson(batches: Iterable<Entry[]>): Generator<string, void> {
  let separator = ''
  yield '{"files":['
  for (const entries of batches) {
    yield separator + printable(JSON.stringify(entries).slice(1, -1))
    separator = ','
  }
  yield ']}\n'
}

export async function listStore(path: string, options: ListOptions): Promise<void> {
  const db = openCurrentSchema(path)
  try {
    await printPieces((options.json ? asJson : asTable)(entriesOf(db, options)))
  } finally {
    db.close()
  }
}
