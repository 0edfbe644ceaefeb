// What a local caller meets when a file is still arriving.
import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { AttachmentProgress, Pending, ProgressRequest, Ref } from '../../wire/types.js'
import { checkLive, fileByHash, fileOf, heldFile, identified, readableItem } from '../reading/access.js'
import type { Context } from '../context.js'
import type { ArrivingFile } from '../store/arriving.js'
import { refOf } from '../store/stored-file.js'

export const PENDING: Pending = { status: 'pending', state: 'pending' }

/** The file that a request names, if it is still arriving. It throws as a read does if the caller may not have it. */
function arrivingFile(
  context: Context,
  caller: Principal | undefined,
  request: ProgressRequest,
): ArrivingFile | undefined {
  const { host, store } = context
  if ('sha256' in request) {
    const party = identified(caller)
    const file = store.arriving.withHash(party, request.sha256, host.now())
    return file && !heldFile(context, party, request.sha256) ? file : undefined
  }
  const file = store.arriving.at(request.message_id, request.index)
  if (!file) return undefined
  readableItem(context, caller, file.item)
  checkLive(context, file.expires_at)
  return file
}

/** Waits up to 10 s for a file that is still arriving. When this gives false, the read can go ahead. */
export async function staysArriving(
  context: Context,
  caller: Principal | undefined,
  request: ProgressRequest,
): Promise<boolean> {
  const file = arrivingFile(context, caller, request)
  if (!file) return false
  await context.fetcher.waitFor(file)
  return arrivingFile(context, caller, request) !== undefined
}

/** Before a send or reply: a file can be forwarded only once it has arrived. */
export async function waitToForward(
  context: Context,
  sender: Principal,
  refs: readonly Ref[],
): Promise<void> {
  const arriving = refs.filter(({ sha256 }) => arrivingFile(context, sender, { sha256 }))
  await Promise.all(arriving.map(({ sha256 }) => staysArriving(context, sender, { sha256 })))
  for (const { sha256 } of arriving) {
    const file = arrivingFile(context, sender, { sha256 })
    if (!file) continue
    const { received } = context.fetcher.progressOf(file)
    throw new XmsgError(
      'unavailable',
      `${file.name} is still arriving from the node ${file.node} (${received} of ${file.size} bytes), so nothing was sent; send again`,
    )
  }
}

/** `attachment_progress`, and the two routes that end in `/progress`. */
export function attachmentProgress(
  context: Context,
  caller: Principal | undefined,
  request: ProgressRequest,
): AttachmentProgress {
  const arriving = arrivingFile(context, caller, request)
  if (arriving)
    return { attachment: refOf(arriving), arrived: false, ...context.fetcher.progressOf(arriving) }
  const file =
    'sha256' in request
      ? fileByHash(context, identified(caller), request.sha256)
      : fileOf(context, readableItem(context, caller, request.message_id), request.index)
  return { attachment: refOf(file), arrived: true, received: file.size }
}
