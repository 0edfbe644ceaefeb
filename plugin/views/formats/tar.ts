import type { Format } from '../tree.js'
import { archiveNode } from './archives/members.js'

/** The oldest form, which `make dist` still writes, has no mark. Its header holds the sum of its own bytes, in octal. */
function isTarHeader(head: Buffer): boolean {
  if (['ustar\0', 'ustar  \0'].some((mark) => head.toString('latin1', 257, 265).startsWith(mark))) return true
  if (head.length < 512 || head[511] !== 0) return false
  const header = Buffer.from(head.subarray(0, 512)).fill(' ', 148, 156)
  return header.reduce((sum, byte) => sum + byte, 0) === parseInt(head.toString('latin1', 148, 156), 8)
}

export const tar: Format = {
  name: 'tar',
  isBundle: true,
  recognises: isTarHeader,
  open: (file) =>
    archiveNode('tar', file, async () => (await import('./archives/list-tar.js')).listTar(file)),
}
