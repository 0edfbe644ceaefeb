/** A character takes at most this many bytes. */
export const MAX_CHARACTER_BYTES = 4

/** True for a byte that is inside a character rather than its first. */
export function isContinuation(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80
}

/** The last position at or before `limit` where valid UTF-8 can be cut between characters. */
export function boundaryBefore(bytes: Uint8Array, limit: number): number {
  let end = Math.min(limit, bytes.length)
  while (end > 0 && isContinuation(bytes[end])) end--
  return end
}

/** The longest start of `text` that fits in `maxBytes` of UTF-8. */
export function cutToBytes(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text)
  return bytes.toString('utf8', 0, boundaryBefore(bytes, maxBytes))
}
