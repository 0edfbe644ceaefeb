import type { Item, Principal } from '../../contract.js'
import type { Revocation, RevokeRequest } from '../../wire/types.js'
import { ownItem } from '../reading/access.js'
import type { Context } from '../context.js'
import { fileAt, filesOfItem } from '../reading/item-files.js'
import { revokeOnPeer } from '../remote/revoking.js'
import { afterTakingBack, takeBack } from '../removing/take-back.js'
import type { RevokedFile } from '../store/revoked.js'
import { refOf } from '../store/stored-file.js'

/** Inside a write. A repeated revoke leaves the staging alone: the caller may have uploaded the bytes anew. */
function unstageOnce({ store }: Context, caller: Principal, item: Item, file: RevokedFile): void {
  const party = caller.id === item.sender.id ? 'sender' : 'recipient'
  if (store.revoked.noteRevoker(file, party)) store.staging.remove(caller, file.sha256)
}

function stillCarried({ host, store }: Context, party: Principal, { sha256 }: RevokedFile): boolean {
  const file =
    store.files.carried(party, sha256, host.now()) ?? store.arriving.withHash(party, sha256, host.now())
  return file !== undefined
}

/** `revoke_attachment`, and `DELETE /v1/messages/{id}/attachments[/{index}]`. */
export async function revokeAttachment(
  context: Context,
  caller: Principal | undefined,
  { message_id: id, index }: RevokeRequest,
): Promise<Revocation> {
  const { peer, chosen, revoked, attachments } = await context.host.write(
    () => {
      const { item, party } = ownItem(context, caller, id, 'revoke its files')
      const files = filesOfItem(context, id)
      const chosen = index === undefined ? files : [fileAt(files, index)]
      const revoked = chosen.map((file) => takeBack(context, file))
      for (const file of revoked) unstageOnce(context, party, item, file)
      const attachments = revoked.map((file) => ({
        index: file.position,
        attachment: refOf(file),
        read_at: file.read_at ?? undefined,
        still_carried: stillCarried(context, party, file),
      }))
      return { peer: item.peer, chosen, revoked, attachments }
    },
    { makesRoom: true },
  )
  afterTakingBack(context, chosen)
  context.host.log.info({ files: revoked.length, peer: peer?.node }, 'revoked files')
  if (peer?.direction !== 'to') return { attachments }
  return { attachments, peer: await revokeOnPeer(context, peer.node, revoked) }
}
