import type { Principal } from '../../contract.js'
import type { DeliveryStatus, DeliveryStatusRequest } from '../../wire/types.js'
import { ownItem } from '../reading/access.js'
import type { Context } from '../context.js'
import { filesOfItem } from '../reading/item-files.js'
import { refOf } from '../store/stored-file.js'

/** `message_status`, and `GET /v1/messages/{id}/status`. */
export function messageStatus(
  context: Context,
  caller: Principal | undefined,
  { message_id: id, details }: DeliveryStatusRequest,
): DeliveryStatus {
  const { item } = ownItem(context, caller, id, 'see its status')
  const tellsOfPeer = details && item.peer?.direction === 'to'
  return {
    outcome: item.outcome ?? 'unknown',
    attachments: filesOfItem(context, id).map((file) => ({
      index: file.position,
      attachment: refOf(file),
      read_at: context.readTimes.of(file),
      revoked_at: file.state === 'revoked' ? file.revoked_at : undefined,
      ...(tellsOfPeer &&
        file.state === 'revoked' && { peer: file.peer_said === 'dropped' ? 'dropped' : 'unconfirmed' }),
    })),
  }
}
