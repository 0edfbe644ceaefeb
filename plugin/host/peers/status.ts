import type { PeerStatus } from '../../wire/types.js'
import type { Core } from '../core.js'
import type { PeerConfig } from './peers-file.js'

/** A peer as the peers file and the database have it. That is all there is to know while no daemon runs. */
export function storedStatus(
  { outbox, knownPeers }: Pick<Core, 'outbox' | 'knownPeers'>,
  { nickname, name, allow, address }: PeerConfig,
): PeerStatus {
  const last_seen = knownPeers.get(name)?.last_seen ?? null
  return { name: nickname, node: name, state: 'down', last_seen, ...outbox.mailFor(name), allow, address }
}
