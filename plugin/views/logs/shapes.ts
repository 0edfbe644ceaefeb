// A line's shape is its words, without the numbers, ids and dates that differ between its repeats. Every line of a
// log passes through here, so it works on bytes, and knows a word only by its hash.

const [OTHER, LETTER, HEX_LETTER, DIGIT] = [0, 1, 2, 4]
const KINDS = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte)
  if (/\d/.test(character)) return DIGIT
  if (/[a-f]/i.test(character)) return HEX_LETTER
  return /[a-z]/i.test(character) || byte > 127 ? LETTER : OTHER
})
const LINE_FEED = 10
const LOWER_CASE = 32
const PRIME = 0x01000193
/** Words are counted in a table of fixed size, so a rare one may share the count of another. */
const SLOT_BITS = 20

const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> (32 - SLOT_BITS)
const hashOf = (word: string): number =>
  Buffer.from(word).reduce((hash, byte) => Math.imul(hash ^ (byte | LOWER_CASE), PRIME), 1)

/** What a word does to a shape, besides being a part of it. */
const [ALARMS, VARIES, NAMES_A_CODE, NAMES_A_PROTOCOL] = [-2, -1, 1, 3]
const ROLES = new Int8Array(2 ** SLOT_BITS)
for (const [role, words] of [
  [ALARMS, 'error err fail failed failure fatal panic critical severe exception denied refused killed'],
  [VARIES, 'jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun am pm'],
  [VARIES, 'ns us µs ms s sec min m h b kb mb gb kib mib gib'],
  // The role is also how many short numbers after the word count: `status=503`, `HTTP/1.1" 503`.
  [NAMES_A_CODE, 'status statuscode code exit failures errors'],
  [NAMES_A_PROTOCOL, 'http'],
] as const) {
  for (const word of words.split(' ')) ROLES[slotOf(hashOf(word))] = role
}

/** Reads one line at a time. Its fields are about the line that it read last. */
export class ShapeReader {
  shape = 0
  /** The shape without its uncommon words, which may be names. */
  outline = 0
  /** Whether those are so few that they are likely names, as of a user or a file. */
  hasOnlyNames = false
  private words = 0
  /** How many of the words had not been read before. */
  newWords = 0
  /** Whether it has a word such as `error`. */
  alarms = false
  /** A word is common once it has been read more often than this. */
  commonCount = 0
  private readonly counts = new Uint32Array(2 ** SLOT_BITS)
  private readonly slots = new Uint32Array(64)

  /** Reads the line at `start` and counts its words. Gives where the line ends. */
  read(bytes: Buffer, start: number, step = 1): number {
    const { counts, slots, commonCount } = this
    const end = bytes.length
    let at = start
    let shape = 0
    let outline = 0
    let words = 0
    let uncommonWords = 0
    let newWords = 0
    let codes = 0
    let alarms = false
    while (at < end) {
      let byte = bytes[at]!
      let kind = KINDS[byte]!
      if (kind === OTHER) {
        if (byte === LINE_FEED) break
        at++
        continue
      }
      const from = at
      let kinds = 0
      let hash = 1
      do {
        kinds |= kind
        hash = Math.imul(hash ^ (byte | LOWER_CASE), PRIME)
        if (++at === end) break
        byte = bytes[at]!
        kind = KINDS[byte]!
      } while (kind !== OTHER)

      if (kinds >= DIGIT) {
        if (codes === 0 || kinds !== DIGIT || at - from > 3) continue
        codes = at - from === 3 ? 0 : codes - 1
      } else if (kinds === HEX_LETTER && at - from > 3) continue
      const slot = slotOf(hash)
      const role = ROLES[slot]!
      if (kinds < DIGIT) {
        if (role === VARIES) continue
        codes = Math.max(role, 0)
        alarms ||= role === ALARMS
      }
      const count = counts[slot]!
      counts[slot] = count + step
      if (count === 0) newWords++
      if (count > commonCount || role === ALARMS)
        outline = Math.imul(outline ^ hash, PRIME) ^ (outline >>> 15)
      else uncommonWords++
      if (words < slots.length) slots[words] = slot
      words++
      shape = Math.imul(shape ^ hash, PRIME) ^ (shape >>> 15)
    }
    // A Map is quickest with keys of 31 bits.
    this.shape = shape >> 1
    this.outline = outline >> 1
    this.words = words
    this.hasOnlyNames = uncommonWords <= 2 && uncommonWords * 4 <= words
    this.alarms = alarms
    this.newWords = newWords
    return at
  }

  /** Reads a line again without counting it, and gives how often each of its first words has been read. */
  countsOf(line: string): number[] {
    this.read(Buffer.from(line), 0, 0)
    return Array.from(this.slots.subarray(0, this.words), (slot) => this.counts[slot]!)
  }
}
