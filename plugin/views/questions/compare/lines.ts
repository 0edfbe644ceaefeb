// A text's lines, known by their hashes and read again only to be shown.
import { isUtf8 } from 'node:buffer'
import { buffer } from 'node:stream/consumers'
import { bufferBytes } from '../../bytes.js'
import type { Bytes, Text } from '../../tree.js'
import { checkLineCount } from './comparison.js'
import { hashOf, Numbers } from './hashes.js'

const [LINE_FEED, CARRIAGE_RETURN] = [10, 13]

export interface Lines {
  /** In UTF-8. */
  bytes: Bytes
  /** Whether `bytes` are the text's own, so that a place in them is an offset for a read. */
  hasOffsets: boolean
  hashes: Float64Array
  /** Where each line starts, and then where the last ends. */
  starts: Float64Array
  /** How many lines end with a carriage return, which is no part of their hash. */
  returns: number
  /** Whether the last line lacks a line feed. */
  isOpen: boolean
  hasFaults: boolean
}

/** A text in UTF-8 keeps its offsets. */
async function withLineFeedsInUtf8({ bytes, encoding, start, returnsEndLines }: Text): Promise<Bytes> {
  if (encoding.name === 'utf-8' && !returnsEndLines) return bytes
  const all = await buffer(bytes.chunks())
  if (returnsEndLines) encoding.returnsToLineFeeds(all)
  return bufferBytes(encoding.name === 'utf-8' ? all : Buffer.from(encoding.decode(all.subarray(start))))
}

export async function linesOf(text: Text, signal: AbortSignal): Promise<Lines> {
  const hasOffsets = text.encoding.name === 'utf-8'
  const bytes = await withLineFeedsInUtf8(text)
  const [hashes, starts] = [new Numbers(), new Numbers()]
  let [offset, returns, hasFaults] = [hasOffsets ? text.start : 0, 0, false]
  const pending: Uint8Array[] = []

  function addLines(block: Buffer): void {
    for (let start = 0, end; start < block.length; start = end + 1) {
      end = block.indexOf(LINE_FEED, start)
      const hasReturn = block[end - 1] === CARRIAGE_RETURN
      if (hasReturn) returns++
      starts.push(offset + start)
      hashes.push(hashOf(block, start, hasReturn ? end - 1 : end))
    }
    hasFaults ||= !isUtf8(block)
    offset += block.length
    checkLineCount(hashes.length)
  }

  for await (const chunk of bytes.chunks(offset)) {
    signal.throwIfAborted()
    const end = chunk.lastIndexOf(LINE_FEED) + 1
    if (end > 0) addLines(Buffer.concat([...pending.splice(0), chunk.subarray(0, end)]))
    pending.push(Buffer.from(chunk.subarray(end)))
  }
  const open = Buffer.concat(pending)
  if (open.length > 0) {
    starts.push(offset)
    // It differs from the same line with a line feed.
    hashes.push(hashOf(Buffer.concat([open, Buffer.of(LINE_FEED)])))
  }
  starts.push(bytes.size)
  return {
    bytes,
    hasOffsets,
    hashes: hashes.all,
    starts: starts.all,
    returns,
    isOpen: open.length > 0,
    hasFaults,
  }
}

/** Gives a function that reads a line, counted from 0, without its end. It reads ahead, as its callers go in order. */
export function lineReader({ bytes, starts }: Lines): (index: number) => Promise<Buffer> {
  let [from, held]: [number, Buffer] = [0, Buffer.alloc(0)]
  return async (index) => {
    const [start, end] = [starts[index]!, starts[index + 1]!]
    if (start < from || end > from + held.length)
      [from, held] = [start, await bytes.slice(start, Math.max(end - start, 8192))]
    const line = held.subarray(start - from, end - from)
    return line.at(-1) === LINE_FEED ? line.subarray(0, line.at(-2) === CARRIAGE_RETURN ? -2 : -1) : line
  }
}
