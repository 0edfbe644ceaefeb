import { writeFile } from 'node:fs/promises'
import { inflate } from './archives/inflate.js'
import { compressedFormat } from './compressed.js'

export const gzip = compressedFormat(
  'gzip',
  (head) => head.toString('hex', 0, 3) === '1f8b08',
  (file) => (path, maxBytes, signal) => writeFile(path, inflate(file.chunks(), 'gzip', maxBytes), { signal }),
)
