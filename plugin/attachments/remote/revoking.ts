import type { PeerRevocation } from '../../wire/types.js'
import type { Context } from '../context.js'
import type { RevokedFile } from '../store/revoked.js'
import { peerPathOf } from './origin.js'

const TIMEOUT_MS = 5000

/** Asks the node that the files went to, once, to drop its copies. A real xmsg has no such route. */
export async function revokeOnPeer(
  { host, store }: Context,
  node: string,
  files: readonly RevokedFile[],
): Promise<PeerRevocation> {
  const controller = new AbortController()
  const timer = setTimeout(() => controller.abort(), TIMEOUT_MS)
  const dropped = async (file: RevokedFile): Promise<boolean> => {
    if (file.peer_said === 'dropped') return true
    const answer = await host.peers?.call(node, {
      method: 'DELETE',
      path: peerPathOf(file),
      signal: controller.signal,
    })
    if (answer?.status !== 204) return false
    // If this is lost, a repeated revoke only asks the peer again.
    await host.writeBulk(() => store.revoked.noteDropped(file)).catch(() => undefined)
    return true
  }
  const answers = await Promise.all(files.map((file) => dropped(file).catch(() => false)))
  clearTimeout(timer)
  controller.abort()
  return answers.every(Boolean) ? 'dropped' : 'unconfirmed'
}
