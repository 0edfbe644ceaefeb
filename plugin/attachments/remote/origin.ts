import { setTimeout as sleep } from 'node:timers/promises'
import type { Peers } from '../../contract.js'
import { TokenBucket } from '../../utilities/token-bucket.js'
import { XmsgError } from '../../wire/errors.js'
import type { ArrivingFile } from '../store/arriving.js'

/** xmsg cuts a range to its own max-body, which is 64 KiB unless its operator has raised it. */
const RANGE_BYTES = 4 * 2 ** 20
const GIVE_WAY_MS = 50

export function peerPathOf({ item, position }: Pick<ArrivingFile, 'item' | 'position'>): string {
  return `/fed/v2/attachments/${encodeURIComponent(item)}/${position}`
}

/** What a peer sent cannot be the file. Whatever it has sent of it so far is dropped. */
export class WrongBytes extends XmsgError {
  constructor({ name }: ArrivingFile, fault: string) {
    super(
      'integrity',
      `the node that sent ${name} answered with ${fault}; nothing is kept, and it will be fetched afresh`,
    )
  }
}

/** Passes a body on, and returns its length. */
async function* atMost(
  file: ArrivingFile,
  body: AsyncIterable<Buffer>,
  maxBytes: number,
): AsyncGenerator<Buffer, number> {
  let length = 0
  for await (const piece of body) {
    length += piece.length
    if (length > maxBytes) throw new WrongBytes(file, 'too many bytes')
    yield piece
  }
  return length
}

/** A node that files are fetched from. One of ours streams a file; xmsg gives small ranges, at a slow rate. */
export class Origin {
  #streams = true
  readonly #xmsgRate = new TokenBucket(60, 1)

  /** `mustGiveWay` tells whether another file should have all of xmsg's rate for now. */
  constructor(
    private readonly peers: Peers,
    private readonly node: string,
    private readonly mustGiveWay: (file: ArrivingFile) => boolean,
  ) {}

  /** The file's bytes from `offset` to its end: exactly as many as its Ref says, or it throws. */
  async *bytesOf(file: ArrivingFile, offset: number, signal: AbortSignal): AsyncGenerator<Buffer, void> {
    const body = this.#streams ? await this.#openStream(file, offset, signal) : undefined
    if (!body) return yield* this.#ranges(file, offset, signal)
    const rest = file.size - offset
    if ((yield* atMost(file, body, rest)) < rest) throw new WrongBytes(file, 'too few bytes')
  }

  /** The node may have been replaced by one that streams. */
  forgetKind(): void {
    this.#streams = true
  }

  /** Undefined if the node turns out to be xmsg, which ignores Range and answers from byte 0. */
  async #openStream(
    file: ArrivingFile,
    offset: number,
    signal: AbortSignal,
  ): Promise<AsyncIterable<Buffer> | undefined> {
    const call = {
      method: 'GET',
      path: peerPathOf(file),
      headers: { range: `bytes=${offset}-` },
      signal,
    } as const
    const { headers, body } = await this.peers.call(this.node, call)
    const range = headers['content-range']
    const expected = file.size === 0 ? 'bytes */0' : `bytes ${offset}-${file.size - 1}/${file.size}`
    if (range === expected) return body
    if (range !== undefined) throw new WrongBytes(file, `another range than ${expected}`)

    this.#streams = false
    this.#xmsgRate.take()
    const pieces = body[Symbol.asyncIterator]()
    await pieces.next()
    await pieces.return?.()
    return undefined
  }

  async *#ranges(file: ArrivingFile, start: number, signal: AbortSignal): AsyncGenerator<Buffer, void> {
    let offset = start
    do {
      while (this.mustGiveWay(file) || !this.#xmsgRate.take()) {
        await sleep(Math.max(this.#xmsgRate.msUntilTurn(), GIVE_WAY_MS), undefined, { signal })
      }
      const wanted = Math.min(file.size - offset, RANGE_BYTES)
      // An empty file is asked for too, and xmsg refuses a length of 0.
      const path = `${peerPathOf(file)}?offset=${offset}&length=${Math.max(wanted, 1)}`
      const { body } = await this.peers.call(this.node, { method: 'GET', path, signal })
      const length = yield* atMost(file, body, wanted)
      if (length === 0 && wanted > 0) throw new WrongBytes(file, 'an empty range before the end of the file')
      offset += length
    } while (offset < file.size)
  }
}
