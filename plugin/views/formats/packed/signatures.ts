/** How a stream begins, in hex. */
const SIGNATURES = {
  // A frame of data, or one to be skipped.
  zstd: /^(28b52ffd|5.2a4d18)/,
  xz: /^fd377a585a00/,
  // "BZh" could begin a text, so the mark of the first block, or of the end, must follow.
  bzip2: /^425a683[1-9](314159265359|177245385090)/,
}

export const SIGNATURE_BYTES = 10

export type Method = keyof typeof SIGNATURES

export function signed(method: Method, head: Buffer): boolean {
  return SIGNATURES[method].test(head.toString('hex', 0, SIGNATURE_BYTES))
}
