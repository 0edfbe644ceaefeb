// Headers of our own. A released node and xmsg ignore them, whereas they would refuse a new field.
import type { IncomingHttpHeaders } from 'node:http'
import type { FieldUpdates } from '../messaging/item-fields.js'

/** The asker takes a list of sessions of any length. */
export const WHOLE_LIST = 'x-xmsg-whole-list'
const RETRIES_FOR = 'x-xmsg-retries-for'
/** A field's name follows. */
const UPDATE = 'x-xmsg-update-'

/** What an outbox says along with an item. */
export interface FromOutbox {
  /** For how many seconds more it would send the item again. */
  retriesFor?: number
  updates?: FieldUpdates
}

export function outboxHeaders({ retriesFor, updates = {} }: FromOutbox): Record<string, string | undefined> {
  return {
    [RETRIES_FOR]: retriesFor?.toString(),
    ...Object.fromEntries(Object.entries(updates).map(([field, update]) => [UPDATE + field, update])),
  }
}

export function readOutboxHeaders(headers: IncomingHttpHeaders): FromOutbox {
  const seconds = String(headers[RETRIES_FOR])
  const updates = Object.keys(headers)
    .filter((name) => name.startsWith(UPDATE))
    .map((name) => [name.slice(UPDATE.length), String(headers[name])] as const)
  return {
    retriesFor: /^\d+$/.test(seconds) ? Number(seconds) : undefined,
    updates: Object.fromEntries(updates),
  }
}
