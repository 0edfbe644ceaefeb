import type { Format, Members, Node, ViewedFile } from '../tree.js'
import { archiveNode } from './archives/members.js'

/** Each format of Office asks for a zip's members, to see whether the file is its own. */
const opened = new WeakMap<ViewedFile, Promise<Node>>()

function open(file: ViewedFile): Promise<Node> {
  const node =
    opened.get(file) ??
    archiveNode('zip', file, async () => (await import('./archives/list-zip.js')).listZip(file))
  opened.set(file, node)
  return node
}

export async function zipMembers(file: ViewedFile): Promise<Members> {
  return (await open(file)).members!()
}

export const zip: Format = {
  name: 'zip',
  recognises: (head) => ['504b0304', '504b0506'].includes(head.toString('hex', 0, 4)),
  open,
}
