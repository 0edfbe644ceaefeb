// Whether an item with files may go to another node, or come from one.
import type { Crossing, Item } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import type { Context } from '../context.js'
import { checkStoreRoom } from '../writing/quotas.js'
import { NO_CONTENT } from '../store/arriving.js'
import { absenceOf, allowsFiles, FILES, lackOf, wordLacking } from './permission.js'

/** For one node. Each costs a little memory, however small it is. */
const MAX_ARRIVING_FILES = 1000
const XMSG_MAX_FILES = 8

/** A Ref of an item. `revoked` marks one that a peer's sender took back while the item was held there. */
export type SentRef = Ref & { revoked?: true }

function notCrossing(cause: string): XmsgError {
  return new XmsgError('unavailable', `files do not cross, because ${cause}; send the text alone`)
}

function notAllowed({ host }: Context, { direction, node }: Crossing, word: string): XmsgError {
  if (!host.peers) return notCrossing('this daemon cannot pass files between nodes')
  // The sender reads this, also when the node that refuses is not its own.
  if (direction === 'from')
    return notCrossing(`the receiving node's peers file lacks "${word}" in the allow of the sending node`)
  const absence = absenceOf(host, node)
  return absence ? new XmsgError('unavailable', absence) : notCrossing(lackOf(host, node, word))
}

export function checkCrossing(context: Context, crossing: Crossing): void {
  if (!allowsFiles(context.host, crossing.node)) throw notAllowed(context, crossing, FILES)
}

/** Refuses an item whose files the peer would be told of, and then not be allowed or able to fetch. */
export function checkFetchable(context: Context, kind: Item['kind'], crossing: Crossing): void {
  const peer = context.host.peers?.find(crossing.node)
  const word = wordLacking(peer, { kind })
  if (word) throw notAllowed(context, crossing, word)
  if (peer?.reachesUs !== false) return
  throw notCrossing(
    `${peer.nickname} could never fetch them: this node does not listen for peers (--fed-listen), and has no link to it ("dial" in the peers file, which older nodes do not take)`,
  )
}

function checkReachable({ host }: Context, node: string): void {
  if (host.peers?.find(node)?.reachable !== false) return
  // Its link may be about to come up, so an outbox should try again.
  throw new XmsgError(
    'service_unavailable',
    'the receiving node could not fetch the files: it has no address for the sending node, and no link from it ("dial" in the peers file)',
  )
}

function checkPeerRoom(context: Context, node: string, refs: readonly Ref[]): void {
  const { settings, store } = context
  const bytes = refs.reduce((sum, { size }) => sum + size, 0)
  const held = store.arriving.peerUsage(node)
  if (held + bytes > settings.maxPeerBytes) {
    throw new XmsgError(
      'storage_full',
      `the sending node's files take ${held} bytes there, and ${bytes} more would pass --max-peer-bytes (${settings.maxPeerBytes} bytes); revoke some, or wait for them to expire`,
    )
  }
  const outstanding = store.arriving.outstanding(node)
  if (outstanding.files + refs.length > MAX_ARRIVING_FILES) {
    throw new XmsgError(
      'service_unavailable',
      `${outstanding.files} files from the sending node have yet to be fetched, and the limit is ${MAX_ARRIVING_FILES}; try again later`,
    )
  }
  checkStoreRoom(context, outstanding.bytes + bytes)
}

/** Inside the write that stores a peer's item. Its Refs are only claims, so none is matched to bytes that are here. */
export function expectFiles(context: Context, item: Item, node: string, refs: readonly SentRef[]): void {
  const { host, store, fetcher } = context
  const toFetch = refs.filter(({ revoked }) => !revoked)
  if (toFetch.length > 0) {
    checkReachable(context, node)
    checkPeerRoom(context, node, toFetch)
  }
  const gone = { item: item.id, expires_at: item.expiresAt, read_at: null, revoked_at: host.now() }
  // Last first, as `Files.bind` does.
  for (const [position, ref] of [...refs.entries()].reverse()) {
    if (ref.revoked) store.revoked.add({ ...ref, ...gone, position, peer_said: 'gone' })
    else store.arriving.add(store.files.add(item, position, { ...ref, content: NO_CONTENT }), node, ref)
  }
  const fetch = (): void => fetcher.refresh()
  if (host.afterCommit) host.afterCommit(fetch)
  // On a host without the hook, an empty write resolves once this one is settled.
  else host.write(() => undefined).then(fetch, () => undefined)
}

/** A peer's own words may not say which file it refused, or that the files were the cause at all. */
export function explainRefusal(
  refs: readonly Ref[],
  { code, detail }: { code: string; detail: string },
): string | undefined {
  if (code === 'payload_too_large') {
    const { name, size } = refs.reduce((largest, ref) => (ref.size > largest.size ? ref : largest))
    return `The largest file, ${name}, has ${size} bytes`
  }
  if (code !== 'bad_request') return undefined
  if (/HTTP 422|unknown field/.test(detail))
    return 'It seems to be an older node, which takes no files; send the text alone'
  if (refs.length > XMSG_MAX_FILES) return `xmsg takes at most ${XMSG_MAX_FILES} files in a message`
  const foreign = refs.filter(({ name }) => /[^ -~]/.test(name)).map(({ name }) => `"${name}"`)
  return foreign.length > 0 ? `xmsg takes only ASCII names; give ${foreign.join(' and ')} another` : undefined
}
