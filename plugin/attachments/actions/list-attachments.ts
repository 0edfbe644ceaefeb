import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { AttachmentList, ListAttachmentsRequest, ListedAttachment } from '../../wire/types.js'
import { checkLive, isParty, readableItem } from '../reading/access.js'
import type { Context } from '../context.js'
import type { ListedFile } from '../store/files.js'
import { refOf } from '../store/stored-file.js'

const DEFAULT_LIMIT = 100
const MAX_LIMIT = 1000

/** Who else is a party, and whether the file was read, is not for an outsider who holds a reply's id. */
function detailsOf(
  { host, readTimes }: Context,
  caller: Principal,
  file: ListedFile,
): Partial<ListedAttachment> {
  const item = host.item(file.item)
  if (!item || !isParty(item, caller)) return {}
  const sent = item.sender.id === caller.id
  return {
    direction: sent ? 'sent' : 'received',
    other_party: sent ? item.recipientName : item.senderName,
    read_at: readTimes.of(file),
  }
}

function outcomeOf({ host }: Context, caller: Principal, file: ListedFile): string | undefined {
  const item = host.item(file.item)
  return item?.sender.id === caller.id ? (item.outcome ?? 'unknown') : undefined
}

export function listAttachments(
  context: Context,
  caller: Principal,
  request: ListAttachmentsRequest,
): AttachmentList {
  const { host, store } = context
  const { message_id: id, cursor } = request
  if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) {
    throw new XmsgError('bad_request', 'cursor must be the one that the previous page gave')
  }
  if (id !== undefined) checkLive(context, readableItem(context, caller, id).expiresAt)

  const limit = Math.min(request.limit ?? DEFAULT_LIMIT, MAX_LIMIT)
  const bounds = { before: Number(cursor ?? Number.MAX_SAFE_INTEGER), limit: limit + 1 }
  const files =
    id === undefined
      ? store.files.listOfParty(caller, host.now(), bounds)
      : store.files.listOfItem(id, bounds)
  return {
    attachments: files.slice(0, limit).map((file) => ({
      message_id: file.item,
      index: file.position,
      attachment: refOf(file),
      expires_at: file.expires_at,
      ...(request.details && detailsOf(context, caller, file)),
      ...(request.outcomes && { outcome: outcomeOf(context, caller, file) }),
    })),
    cursor: files.length > limit ? String(files[limit - 1]!.id) : undefined,
  }
}
