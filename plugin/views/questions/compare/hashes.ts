// Lines are compared by their hashes, so that a long text need not be held.
import { randomInt } from 'node:crypto'

/** Unknown to a file's sender, who therefore can't make a changed line look unchanged. */
const SEEDS = [randomInt(2 ** 31), randomInt(2 ** 31)] as const

/** A whole number of 53 bits. */
export function hashOf(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let [low, high] = SEEDS
  for (let at = start; at < end; at++) {
    low = Math.imul(low ^ bytes[at]!, 0x9e3779b1)
    low ^= low >>> 15
    high = (Math.imul(high, 0x85ebca6b) + low) | 0
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0)
}

/** A list of numbers that may run to millions. */
export class Numbers {
  length = 0
  private values = new Float64Array(1024)

  push(value: number): void {
    if (this.length === this.values.length) {
      const larger = new Float64Array(2 * this.length)
      larger.set(this.values)
      this.values = larger
    }
    this.values[this.length++] = value
  }

  get all(): Float64Array {
    return this.values.subarray(0, this.length)
  }
}

/** Gives a function that says how often a hash is among these. */
export function counterOf(hashes: Float64Array): (hash: number) => number {
  const size = 2 ** Math.ceil(Math.log2(hashes.length * 1.5 + 2))
  const [keys, counts] = [new Float64Array(size), new Uint32Array(size)]
  const slotOf = (hash: number): number => {
    let slot = hash & (size - 1)
    while (counts[slot] !== 0 && keys[slot] !== hash) slot = (slot + 1) & (size - 1)
    return slot
  }
  for (const hash of hashes) {
    const slot = slotOf(hash)
    keys[slot] = hash
    counts[slot]!++
  }
  return (hash) => counts[slotOf(hash)]!
}
