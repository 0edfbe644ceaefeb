import { writeFile } from 'node:fs/promises'
import type { Format } from '../format.js'
import { expand } from './expand.js'

export const zip: Format = {
  name: 'zip',
  recognises: (head) => ['504b0304', '504b0506'].includes(head.toString('hex', 0, 4)),
  async convert(file, textPath) {
    const { listZip } = await import('./zip.js')
    return (await file.onDisk((path) => listZip(path, file.size))).writeTo(textPath)
  },
}

/** The oldest form, which `make dist` still writes, has no mark. Its header holds the sum of its own bytes, in octal. */
function isTarHeader(head: Buffer): boolean {
  if (['ustar\0', 'ustar  \0'].some((mark) => head.toString('latin1', 257, 265).startsWith(mark))) return true
  if (head.length < 512 || head[511] !== 0) return false
  const header = Buffer.from(head.subarray(0, 512)).fill(' ', 148, 156)
  return header.reduce((sum, byte) => sum + byte, 0) === parseInt(head.toString('latin1', 148, 156), 8)
}

export const tar: Format = {
  name: 'tar',
  recognises: isTarHeader,
  async convert(file, textPath) {
    const { listTar } = await import('./tar.js')
    return (await file.onDisk(listTar)).writeTo(textPath)
  },
}

export const gzip: Format = {
  name: 'gzip',
  wraps: true,
  recognises: (head) => head.toString('hex', 0, 3) === '1f8b08',
  async convert(file, innerPath) {
    await writeFile(innerPath, expand(file.chunks(), 'gzip'))
    return {}
  },
}
