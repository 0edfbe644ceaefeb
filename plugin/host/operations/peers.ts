// The owner's actions on peers.
import type { Invitation, JoinedPeer, PeerList, RemovedPeer } from '../../wire/types.js'
import type { HostParts } from '../parts.js'
import type { Call } from '../call.js'

export function invitePeer({ network }: HostParts, call: Call): Promise<Invitation> {
  return network.pairing.invite(call.check('InvitePeerRequest'))
}

export function joinPeer({ network }: HostParts, call: Call): Promise<JoinedPeer> {
  return network.join(call.check('JoinPeerRequest'))
}

export async function listPeers({ network }: HostParts, call: Call): Promise<PeerList> {
  call.check('NoFields')
  return { peers: await network.statuses() }
}

export function removePeer({ network }: HostParts, call: Call): Promise<RemovedPeer> {
  return network.pairing.remove(call.check('RemovePeerRequest').name)
}
