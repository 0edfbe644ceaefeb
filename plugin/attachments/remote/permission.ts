// What the peers file must allow before a file crosses.
import type { Host, Item, PeerNode } from '../../contract.js'

/** Files cross only where each node's peers file has this word in the other's `allow`. */
export const FILES = 'files'

export function allowsFiles(host: Host, node: string): boolean {
  return host.peers?.find(node)?.allow.includes(FILES) === true
}

/**
 * The word that a peer lacks to fetch the files of an item that went to it. As in xmsg, fetching the files of a
 * message takes the right to answer it, and fetching those of a reply takes the right to send.
 */
export function wordLacking(peer: PeerNode | undefined, { kind }: Item): string | undefined {
  return [FILES, kind === 'message' ? 'reply' : 'send'].find((word) => !peer?.allow.includes(word))
}
