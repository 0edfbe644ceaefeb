// zstd, xz and bzip2. Node has no decoder for them, so theirs run in a helper process, and only there.
import { documentHelper } from '../../helper/index.js'
import type { Format } from '../../tree.js'
import { compressedFormat } from '../compressed.js'
import { type Method, signed } from './signatures.js'

const UNPACK = new URL('./unpack.js', import.meta.url)

export const PACKED_FORMATS: Format[] = (['zstd', 'xz', 'bzip2'] satisfies Method[]).map((method) =>
  compressedFormat(
    method,
    (head) => signed(method, head),
    (file) => async (path, maxBytes, signal) => {
      const call = documentHelper.callerOf<typeof import('./unpack.js')>(UNPACK, signal)
      return call('unpack', method, await file.localPath(), path, maxBytes)
    },
  ),
)
