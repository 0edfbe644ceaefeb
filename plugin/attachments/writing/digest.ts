import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { boundaryBefore, MAX_CHARACTER_BYTES } from '../../utilities/utf8.js'
import type { FileFacts } from '../store/stored-file.js'

/** Learns all that the store needs to know of a file as its bytes pass, so that there is no second pass. */
export class Digest {
  size = 0
  readonly #hash = createHash('sha256')
  /** The last character, which the next bytes may complete. Undefined once the file is known not to be UTF-8. */
  #tail: Buffer | undefined = Buffer.alloc(0)

  update(bytes: Buffer): void {
    this.size += bytes.length
    this.#hash.update(bytes)
    if (!this.#tail || bytes.length === 0) return
    const text = this.#tail.length > 0 ? Buffer.concat([this.#tail, bytes]) : bytes
    const cut = boundaryBefore(text, text.length - 1)
    const valid = text.length - cut <= MAX_CHARACTER_BYTES && isUtf8(text.subarray(0, cut))
    this.#tail = valid ? Buffer.from(text.subarray(cut)) : undefined
  }

  summary(): FileFacts {
    return {
      sha256: this.#hash.copy().digest('hex'),
      size: this.size,
      utf8: this.#tail !== undefined && isUtf8(this.#tail),
    }
  }
}
