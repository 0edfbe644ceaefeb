import type { HeldCall } from '../../contract.js'
import type { PeerRevocation } from '../../wire/types.js'
import type { Context } from '../context.js'
import type { RevokedFile } from '../store/revoked.js'
import { peerPathOf } from './origin.js'

const TIMEOUT_MS = 5000

/**
 * Asks the node that the files went to to drop its copies. What it does not confirm now is asked again later, if it
 * has an outbox. A real xmsg has no such route.
 */
export async function revokeOnPeer(
  { host, store }: Context,
  node: string,
  files: readonly RevokedFile[],
): Promise<PeerRevocation> {
  const controller = new AbortController()
  const timer = setTimeout(() => controller.abort(), TIMEOUT_MS)
  const dropped = async (file: RevokedFile): Promise<boolean> => {
    if (file.peer_said === 'dropped') return true
    const call = { method: 'DELETE', path: peerPathOf(file) } as const
    const answer = await host.peers?.call(node, { ...call, signal: controller.signal }).catch(() => undefined)
    if (answer?.status !== 204) {
      await host.peers?.hold?.(file.item, call)
      return false
    }
    // If this is lost, a repeated revoke only asks the peer again.
    await host.writeBulk(() => store.revoked.noteDropped(file)).catch(() => undefined)
    return true
  }
  const answers = await Promise.all(files.map((file) => dropped(file).catch(() => false)))
  clearTimeout(timer)
  controller.abort()
  return answers.every(Boolean) ? 'dropped' : 'unconfirmed'
}

/** Inside a write: the peer has taken a revoke that was held for it. */
export function confirmRevoke({ store }: Context, item: string, { path }: HeldCall): void {
  const file = store.revoked.ofItem(item).find((file) => peerPathOf(file) === path)
  if (file) store.revoked.noteDropped(file)
}

/** What goes along with a held item, so that its peer neither fetches a revoked file nor refuses the item for it. */
export function revokedUpdate({ store }: Context, item: string): string | undefined {
  const indexes = store.revoked.ofItem(item).map(({ position }) => position)
  return indexes.length > 0 ? `revoked=${indexes.join(',')}` : undefined
}

/** The indexes that a peer's `revokedUpdate` names. */
export function revokedIn(update = ''): number[] {
  return new URLSearchParams(update).get('revoked')?.match(/\d+/g)?.map(Number) ?? []
}
