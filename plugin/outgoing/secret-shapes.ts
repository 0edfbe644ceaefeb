// Finds the well-known shapes of keys and tokens in text. A find tells where and what, and never the value.
import { isUtf8 } from 'node:buffer'

/** What it is, the three characters with which a match can begin, which no two rows share, and its pattern. */
// prettier-ignore
const SHAPES: [kind: string, starts: string, pattern: RegExp][] = [
  ['a private key', 'BEG', /(?<=-----)BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\r?\n|\\+[rn]| ?[\w+/]{20})/],
  ['an AWS key', 'AKI ASI', /\bA[KS]IA[A-Z0-9]{16}\b/],
  ['an AWS key', '_se _SE tAc', /(?:_secret_access_key|_SECRET_ACCESS_KEY|(?<=ecre)tAccessKey)[\\"' =:]{1,16}[\w/+]{40}/],
  ['a GitHub token', 'ghp gho ghu ghs ghr git', /\bgh[pousr]_[A-Za-z0-9]{30}|\bgithub_pat_\w{30}/],
  ['a GitLab token', 'glp glr gld', /\bgl(?:pat|rt|dt)-[\w-]{20}/],
  ['a Slack token', 'xox xap hoo', /\b(?:xox[abeprs]|xapp)-\d[\w-]{15}|hooks\.slack\.com\/services\/T[\w/]{30}/],
  ['a Stripe key', 'sk_ rk_ whs', /\b[sr]k_live_\w{16}|\bwhsec_\w{24}/],
  ["a model provider's key", 'sk- hf_', /\bsk-(?:ant|proj|svcacct|admin|or)-[\w-]{30}|\b(?:sk-|hf_)[A-Za-z0-9]{32}/],
  ['a Google key', 'AIz ya2 GOC', /\bAIza[\w-]{35}|\bya29\.[\w.-]{30}|\bGOCSPX-[\w-]{24}/],
  ['an Azure key', 'Acc', /AccountKey=[\w/+]{60}/],
  ["a registry's token", 'npm pyp dck', /\bnpm_[A-Za-z0-9]{36}|\bpypi-AgE[\w-]{30}|\bdckr_pat_[\w-]{24}/],
  ['a SendGrid key', 'SG.', /\bSG\.[\w-]{20,24}\.[\w-]{39}/],
  ['an xmsg token', 'xms', /\bxmsg_[0-9a-f]{64}/],
  ['a bearer token', 'Bea bea', /\b[Bb]earer (?=[\w.~+/-]{0,60}\d)[\w.~+/-]{20}/],
  ['a JSON Web Token', 'eyJ', /\beyJ[\w-]{10,400}\.eyJ[\w-]{10}/],
  ['a password in a header', 'Bas', /(?<=uthorization[^]{1,40})Basic (?=[\w+/]{0,60}[\d=])[\w+/]{12}/],
  ['a password in a URL', '://', /:\/\/[\w.%+-]{0,64}:(?![$*]|(?:pass|password|PASSWORD|secret|x+)@)[\w.%+~!$&*=^-]{4,128}@\w/],
]

/** What a leading `\b` stands for: a word's start, also after a JSON or URL escape, or a terminal's colour. */
const WORD_START = /(?<=\W|\\[nrt]|\\u[\da-fA-F]{4}|%[\da-fA-F]{2}|\[[\d;]{0,20}[mK])/

/** No pattern looks further ahead than this, or further back than LOOK_BACK. */
const LONGEST_MATCH = 512
const LOOK_BACK = 64
/** A longer string takes several times as long to allocate, for each byte. */
const SLICE_BYTES = 32 * 1024
/** A text is told from other bytes by so many at its start. */
const SNIFFED_BYTES = 4096
/** Of one file, no more are kept; all are counted. */
const MAX_KEPT = 20

/** Of the first three of four bytes. */
function hashOf(word: number): number {
  return Math.imul(word >>> 8, 0x9e3779b1) >>> 16
}

/** By a start's hash, its row from 1. Trying a pattern only there is several times as fast as trying all everywhere. */
const ROW_BY_HASH = new Uint8Array(2 ** 16)
const PATTERNS = SHAPES.map(([, starts, pattern], index) => {
  for (const start of starts.split(' '))
    ROW_BY_HASH[hashOf(Buffer.from(`${start} `).readInt32BE())] = index + 1
  return new RegExp(pattern.source.replace(/(?<=^|\|)\\b/g, WORD_START.source), 'y')
})

/** Holds the text that is being scanned, as bytes, which are quicker to walk than a string. */
const WINDOW = Buffer.alloc(LOOK_BACK + LONGEST_MATCH + SLICE_BYTES + 4)
const WORDS = new DataView(WINDOW.buffer)

/** The first match that begins from `start` and before `end`. */
function nextMatch(
  text: string,
  start: number,
  end: number,
): { at: number; end: number; kind: string } | undefined {
  const [words, rows] = [WORDS, ROW_BY_HASH]
  for (let at = start; at < end; at++) {
    const row = rows[hashOf(words.getInt32(at))]!
    if (row === 0) continue
    const pattern = PATTERNS[row - 1]!
    pattern.lastIndex = at
    if (pattern.test(text)) return { at, end: pattern.lastIndex, kind: SHAPES[row - 1]![0] }
  }
  return undefined
}

export interface SecretFind {
  /** From 1. */
  line: number
  /** Such as `an AWS key`. */
  kind: string
}

/** Gives a file's chunks in an encoding that extends ASCII, or is undefined for a file that is not text. */
function decoderFor(head: Buffer): ((chunk: Buffer) => Buffer) | undefined {
  const utf16 = { fffe: 'utf-16le', feff: 'utf-16be' }[head.toString('hex', 0, 2)]
  if (utf16) {
    const decoder = new TextDecoder(utf16)
    return (chunk) => Buffer.from(decoder.decode(chunk, { stream: true }))
  }
  // The head may end inside a character.
  const isText =
    !head.includes(0) || [0, 1, 2, 3].some((cut) => isUtf8(head.subarray(0, SNIFFED_BYTES - cut)))
  return isText ? (chunk) => chunk : undefined
}

/** Takes one file's bytes in chunks of any size, in bounded memory. */
export class SecretScanner {
  /** The first lines with a find. */
  readonly finds: SecretFind[] = []
  /** How many lines have one. */
  count = 0
  /** True once the bytes have turned out not to be text: the rest need not be given. */
  isBinary = false

  private decode: ((chunk: Buffer) => Buffer) | undefined
  private head = Buffer.alloc(0)
  /** LOOK_BACK characters that have been passed, then those that have not. */
  private rest = ' '.repeat(LOOK_BACK)
  private line = 1
  private lastFoundLine = 0

  push(chunk: Uint8Array, isLast = false): this {
    if (this.isBinary) return this
    let bytes: Buffer = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)
    if (!this.decode) {
      if (this.head.length > 0) bytes = Buffer.concat([this.head, bytes])
      if (bytes.length < SNIFFED_BYTES && !isLast) {
        this.head = Buffer.from(bytes)
        return this
      }
      this.decode = decoderFor(bytes.subarray(0, SNIFFED_BYTES))
      this.isBinary = !this.decode
    }
    if (!this.decode) return this
    bytes = this.decode(bytes)
    for (; bytes.length > SLICE_BYTES; bytes = bytes.subarray(SLICE_BYTES))
      this.scan(bytes.subarray(0, SLICE_BYTES), false)
    this.scan(bytes, isLast)
    return this
  }

  /** Takes the last chunk, if any is left. */
  end(chunk: Uint8Array = new Uint8Array()): this {
    return this.push(chunk, true)
  }

  private scan(bytes: Buffer, isLast: boolean): void {
    const restLength = WINDOW.write(this.rest, 'latin1')
    const text = WINDOW.toString('latin1', 0, restLength + bytes.copy(WINDOW, restLength))
    const end = isLast ? text.length : Math.max(LOOK_BACK, text.length - LONGEST_MATCH)
    let lineEnd = text.indexOf('\n', LOOK_BACK)
    const countLinesTo = (position: number): void => {
      for (; lineEnd !== -1 && lineEnd < position; lineEnd = text.indexOf('\n', lineEnd + 1)) this.line++
    }
    for (let match, from = LOOK_BACK; (match = nextMatch(text, from, end)); from = match.end) {
      countLinesTo(match.at)
      if (this.line === this.lastFoundLine) continue
      this.lastFoundLine = this.line
      if (++this.count <= MAX_KEPT) this.finds.push({ line: this.line, kind: match.kind })
    }
    if (isLast) return
    countLinesTo(end)
    this.rest = text.slice(end - LOOK_BACK)
  }
}

/** What the text holds a secret of, if any: for one line, or another short text. */
export function secretIn(text: string): string | undefined {
  return new SecretScanner().end(Buffer.from(`${text}\n`)).finds[0]?.kind
}
