// What the tools tell a model about whom it can write to.
import { distance } from 'fastest-levenshtein'
import { PARKED_WITHIN_SECONDS } from '../../client/messages/held.js'
import type { Client } from '../../client/types.js'
import type { Recipient } from '../../wire/types.js'

const MAX_SUGGESTIONS = 5
/** A label has at most 64 characters, and a longer name is near none. */
const MAX_NAME_LENGTH = 200

/** Agents that are not connected but still get mail, the last seen first. None when the daemon can't say. */
export async function parkedAgents(
  client: Client,
  filter: { name?: string; node?: string } = {},
): Promise<Recipient[]> {
  const query = { ...filter, status: 'inactive', within: PARKED_WITHIN_SECONDS } as const
  const { recipients } = await client.list(query).catch(() => ({ recipients: [] }))
  return recipients
    .filter(({ status }) => status === 'parked')
    .sort((a, b) => (b.last_seen ?? 0) - (a.last_seen ?? 0))
}

export async function isParked(client: Client, address: string): Promise<boolean> {
  const [name, node] = address.split('@')
  return (await parkedAgents(client, { name, node })).some((agent) => agent.address === address)
}

/** How many edits apart two names are; a name that holds the other is near, as `webapp` is to `webapp-3f2a`. */
function nearness(wanted: string, label: string): number {
  const edits = distance(wanted, label)
  const isPart =
    Math.min(wanted.length, label.length) >= 3 && (label.includes(wanted) || wanted.includes(label))
  if (edits <= (wanted.length > 3 ? 2 : 1)) return edits
  return isPart ? 3 : Infinity
}

/** What to do about a `to` that names nobody. Undefined if it does name somebody. */
export async function adviceOnRecipient(client: Client, to: string): Promise<string | undefined> {
  const [live, parked] = await Promise.all([
    client.list({ details: true }).catch(() => undefined),
    parkedAgents(client),
  ])
  // The daemon lists itself first. Pairing may have renamed it since this client connected.
  const ownNode = live?.nodes[0]?.node ?? client.identity.address.split('@')[1]
  const nicknames = new Map(live?.nodes.map(({ node, nickname }) => [node, nickname]))
  const wanted = to.slice(0, MAX_NAME_LENGTH).replace(/@.*/s, '').trim().toLowerCase()
  const candidates = [...(live?.recipients ?? []), ...parked].map(({ address, label, node }) => {
    const name =
      label === undefined ? address : node === ownNode ? label : `${label}@${nicknames.get(node) ?? node}`
    const id = address.replace(/@.*/, '').toLowerCase()
    const near = id === wanted ? 0 : nearness(wanted, label?.toLowerCase() ?? id)
    return { address, name, near }
  })
  if (candidates.some(({ address, name }) => to === address || to === name)) return undefined
  const nearest = candidates.filter(({ near }) => near < Infinity).sort((a, b) => a.near - b.near)
  const names = [...new Set(nearest.map(({ name }) => JSON.stringify(name)))].slice(0, MAX_SUGGESTIONS)
  return names.length > 0 ? `did you mean ${names.join(' or ')}?` : 'list shows whom you can write to'
}
