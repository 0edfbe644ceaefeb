// Who sends and receives, and the forms in which the wire shows them.
import type { Principal } from '../contract.js'
import { XmsgError } from '../wire/errors.js'
import { stripUnsafe } from '../wire/names.js'
import type { Origin } from '../wire/types.js'

export interface Party {
  kind: 'instance' | 'service' | 'anonymous'
  /** An instance's id, a service's name, or an anonymous caller's raw `from`. */
  name: string
  label?: string
  /** A peer's name. Absent for this node, so that what is stored survives the node's renaming. */
  node?: string
}

/** A label as envelopes and lists show it. One that could pass for an address is dropped. */
export function cleanLabel(label: string | null | undefined): string | undefined {
  if (!label || /[@·]/.test(label)) return undefined
  return [...stripUnsafe(label).trim()].slice(0, 64).join('').trim() || undefined
}

export function anonymous(from: string | undefined): Party {
  const label = cleanLabel(from)
  if (from === undefined || label === undefined || /[^ -~]|[:/]/.test(from)) {
    throw new XmsgError(
      'bad_sender',
      'a caller outside any registered session must give `from`: printable ASCII without ":", "/" or "@"',
    )
  }
  return { kind: 'anonymous', name: from, label }
}

export function principalOf({ kind, node = '', name }: Party): Principal {
  return { id: `${kind}:${node}:${name}`, anonymous: kind === 'anonymous' }
}

export function sameParty(a: Party, b: Party): boolean {
  return principalOf(a).id === principalOf(b).id
}

export function addressOf(party: Party, localNode: string): string {
  return `${party.kind === 'anonymous' ? 'anon' : party.name}@${party.node ?? localNode}`
}

export function fromNameOf(party: Party, localNode: string): string {
  const address = addressOf(party, localNode)
  return party.label ? `${party.label} · ${address}` : address
}

export function originOf({ kind, name, label, node }: Party, localNode: string): Origin {
  const who = { instance: { id: name, label }, service: { service: name }, anonymous: { label } }[kind]
  return { node: node ?? localNode, ...who }
}

/** The party that a peer names. It is on `node`, whatever node the origin claims. */
export function remoteParty({ id, service, label }: Origin, node: string): Party {
  if (id !== undefined && service !== undefined) {
    throw new XmsgError('bad_request', 'an origin has an id or a service, not both')
  }
  if (id !== undefined) return { kind: 'instance', name: id, label: cleanLabel(label), node }
  if (service !== undefined) return { kind: 'service', name: service, node }
  return { ...anonymous(label), node }
}
