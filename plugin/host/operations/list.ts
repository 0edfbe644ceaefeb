import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { NodeStatus, PeerSession, Recipient, RecipientList } from '../../wire/types.js'
import type { HostParts } from '../parts.js'
import { cleanLabel } from '../parties.js'
import { type Peer, PeerTimeout } from '../peers/peer.js'
import type { Call } from '../call.js'

interface NodeListing {
  status: NodeStatus
  sessions: PeerSession[]
}

async function askPeer(peer: Peer, details: boolean): Promise<NodeListing> {
  const named = { node: peer.name, nickname: details ? peer.config.nickname : undefined }
  try {
    return { status: { ...named, status: 'ok' }, sessions: await peer.sessions() }
  } catch (error) {
    const status = error instanceof PeerTimeout ? 'timeout' : 'unreachable'
    return { status: { ...named, status, detail: messageOf(error) }, sessions: [] }
  }
}

function recipientOf(
  { id, kind, harness, label, status, user, registered_at, last_seen }: PeerSession,
  node: string,
): Recipient {
  return {
    address: `${id}@${node}`,
    kind,
    harness,
    label: cleanLabel(label),
    status,
    node,
    user,
    registered_at,
    last_seen,
  }
}

/** `list`: the live recipients here and on every peer, or those that were live lately. */
export async function list({ core, directory, network }: HostParts, call: Call): Promise<RecipientList> {
  const query = call.check('ListRequest')
  const inactive = query.status === 'inactive'
  if (query.within !== undefined && !inactive)
    throw new XmsgError('bad_request', 'within needs status "inactive"')
  const { within = 86_400, details = false } = query

  const only = network.table.resolve(query.node)
  const peers = network.table.all.filter((peer) => query.node === undefined || peer.name === only)
  const listings = await Promise.all(peers.map((peer) => askPeer(peer, details)))
  await call.turn()
  if (only === undefined) {
    listings.unshift({
      status: { node: core.node, status: 'ok' },
      sessions: inactive ? directory.inactive(within, query) : directory.live(),
    })
  }

  const matches = ({ id, label, kind, status, last_seen = Infinity }: PeerSession): boolean =>
    (inactive ? status !== 'live' && last_seen >= core.now() - within : status === 'live') &&
    (query.kind ?? kind) === kind &&
    (query.name === undefined || query.name === label || query.name === id)
  return {
    recipients: listings.flatMap(({ status, sessions }) =>
      sessions.filter(matches).map((session) => ({
        ...recipientOf(session, status.node),
        queued:
          details && status.node === core.node ? core.items.queued(session.id, core.now()).length : undefined,
      })),
    ),
    nodes: listings.map(({ status }) => status),
  }
}
