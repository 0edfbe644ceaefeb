// What the peers file must allow before a file crosses.
import type { Host, Item, PeerNode } from '../../contract.js'

/** Files cross only where each node's peers file has this word in the other's `allow`. */
export const FILES = 'files'

export function allowsFiles(host: Host, node: string): boolean {
  return host.peers?.find(node)?.allow.includes(FILES) === true
}

/** Why a node is not in the peers file, if it is not and the host can tell. */
export function absenceOf({ peers }: Host, node: string): string | undefined {
  return peers?.find(node) ? undefined : peers?.absence?.(node)
}

export function lackOf({ peers }: Host, node: string, word: string): string {
  return `the peers file here lacks "${word}" in the allow of ${peers?.find(node)?.nickname ?? node}`
}

/**
 * The word that a peer lacks to fetch the files of an item that went to it. As in xmsg, fetching the files of a
 * message takes the right to answer it, and fetching those of a reply takes the right to send.
 */
export function wordLacking(peer: PeerNode | undefined, { kind }: Pick<Item, 'kind'>): string | undefined {
  return [FILES, kind === 'message' ? 'reply' : 'send'].find((word) => !peer?.allow.includes(word))
}
