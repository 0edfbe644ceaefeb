// The routes on which other nodes fetch files from this one, and take back files that they sent.
import { Readable } from 'node:stream'
import type { Item, PeerRoute, PeerRouteRequest, RouteResponse } from '../../contract.js'
import { TokenBucket } from '../../utilities/token-bucket.js'
import { XmsgError } from '../../wire/errors.js'
import { checkQuery } from '../../wire/validate.js'
import type { PeerFileQuery, PeerLimits } from '../../wire/types.js'
import { checkLive } from '../reading/access.js'
import { download } from '../reading/download.js'
import { afterTakingBack, takeBack } from '../removing/take-back.js'
import type { Context } from '../context.js'
import { filesOfItem, type SentFile } from '../reading/item-files.js'
import type { ItemFile } from '../store/files.js'
import { checkCrossing } from './admission.js'
import { LIMITS_PATH } from './peer-limits.js'
import { wordLacking } from './permission.js'

const PATH = '/fed/v2/attachments/:item/:index'
const RAW_BYTES = { 'content-type': 'application/octet-stream' }

/** For one peer. The rate is far above xmsg's own, so that its small ranges bring it a large file before it gives up. */
const REQUESTS = { atOnce: 1000, perSecond: 200 }
const MAX_STREAMS = 8

/** What one peer is using of this node. */
class Allowance {
  readonly #requests = new TokenBucket(REQUESTS.atOnce, REQUESTS.perSecond)
  #streams = 0

  takeRequest(): void {
    if (this.#requests.take()) return
    throw new XmsgError('rate_limited', `a peer may make ${REQUESTS.perSecond} requests for files a second`)
  }

  /** Counts the answer of `open` for as long as it streams. */
  stream(open: () => RouteResponse): RouteResponse {
    if (this.#streams >= MAX_STREAMS)
      throw new XmsgError('rate_limited', `a peer may fetch ${MAX_STREAMS} files at once`)
    const response = open()
    if (response.body instanceof Readable) {
      this.#streams++
      response.body.once('close', () => this.#streams--)
    }
    return response
  }
}

/** The file that the path names, if its item went to the peer that asks, or came from it. */
function namedFile(
  context: Context,
  { params, peer }: PeerRouteRequest,
  direction: 'to' | 'from',
): { item: Item; file: SentFile } {
  const item = context.host.item(params.item!)
  const file = item && filesOfItem(context, item.id).find(({ position }) => String(position) === params.index)
  if (!item || !file)
    throw new XmsgError('not_found', 'no message there has such a file; it may have expired')
  if (item.peer?.direction !== direction || item.peer.node !== peer.node) {
    const rule = direction === 'to' ? 'went to may fetch' : 'came from may revoke'
    throw new XmsgError('denied', `only the node that a message ${rule} its files`)
  }
  return { item, file }
}

/** xmsg's form: at most max-body bytes, with no Content-Range and no regard for UTF-8. */
function smallRange(
  { host, store, readTimes }: Context,
  file: ItemFile,
  { offset = 0, length = Infinity }: PeerFileQuery,
): RouteResponse {
  if (offset > file.size)
    throw new XmsgError('bad_request', `offset ${offset} is past the end of the file (${file.size} bytes)`)
  const end = Math.min(offset + Math.min(length, host.limits.maxBodyBytes), file.size)
  const body = store.blobs.read(file.blob, offset, end)
  readTimes.noteRead(file, undefined)
  return { headers: RAW_BYTES, body }
}

/** The checks come in xmsg's order. */
function serve(context: Context, request: PeerRouteRequest, allowance: Allowance): RouteResponse {
  const { host, store } = context
  const { peer, method, headers } = request
  const { item, file: named } = namedFile(context, request, 'to')
  const file = store.files.at(item.id, named.position)
  if (!file) throw new XmsgError('gone', 'the file was revoked')
  checkLive(context, file.expires_at)
  const word = wordLacking(peer, item)
  if (word) throw new XmsgError('denied', `the peers file there lacks "${word}" in the allow of this node`)
  allowance.takeRequest()

  const query = checkQuery('PeerFileQuery', request.query)
  if (query.offset !== undefined || query.length !== undefined) return smallRange(context, file, query)
  const isAllowed = (): boolean =>
    store.files.at(item.id, file.position) !== undefined && !wordLacking(host.peers?.find(peer.node), item)
  const asked = { method, headers: { range: headers.range }, caller: undefined }
  const response = allowance.stream(() => download(context, file, {}, asked, isAllowed))
  return response.json ? response : { ...response, headers: { ...response.headers, ...RAW_BYTES } }
}

/** It needs no word in `allow`: taking `files` away must not keep a node from taking back what it sent. */
async function drop(
  context: Context,
  request: PeerRouteRequest,
  allowance: Allowance,
): Promise<RouteResponse> {
  checkQuery('NoFields', request.query)
  allowance.takeRequest()
  const taken = await context.host.write(
    () => {
      const { file } = namedFile(context, request, 'from')
      takeBack(context, file)
      return file
    },
    { makesRoom: true },
  )
  afterTakingBack(context, [taken])
  context.host.log.info({ peer: request.peer.node }, 'a peer revoked a file')
  return { status: 204 }
}

function limits(context: Context, { peer }: PeerRouteRequest, allowance: Allowance): RouteResponse {
  allowance.takeRequest()
  checkCrossing(context, { direction: 'from', node: peer.node })
  const { maxAttachmentBytes, maxAttachmentsPerMessage } = context.settings
  const json: PeerLimits = {
    max_attachment_bytes: maxAttachmentBytes,
    max_attachments_per_message: maxAttachmentsPerMessage,
  }
  return { json }
}

export function peerRoutes(context: Context): PeerRoute[] {
  const allowances = new Map<string, Allowance>()
  const allowanceOf = ({ peer }: PeerRouteRequest): Allowance => {
    if (!allowances.has(peer.node)) allowances.set(peer.node, new Allowance())
    return allowances.get(peer.node)!
  }
  const routes: PeerRoute[] = [
    { method: 'GET', path: PATH, handle: (request) => serve(context, request, allowanceOf(request)) },
    { method: 'GET', path: LIMITS_PATH, handle: (request) => limits(context, request, allowanceOf(request)) },
    { method: 'DELETE', path: PATH, handle: (request) => drop(context, request, allowanceOf(request)) },
  ]
  return routes.filter(({ method }) => method === 'GET' || context.host.methods?.includes(method))
}
