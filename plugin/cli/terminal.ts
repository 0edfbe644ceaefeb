import { systemCode } from '../utilities/thrown.js'

/** Controls other than tab and line feed, and the characters that reorder or break a line. */
const DRIVES_TERMINAL = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu

/** Someone else's text, made safe to print: whatever could drive a terminal is shown as an escape. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(DRIVES_TERMINAL, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** One JSON value on one line. The escapes are JSON's own, so the value is unchanged. */
export function printJson(value: unknown): void {
  console.log(printable(JSON.stringify(value)))
}

/** As `printable`, for a name or label: with a tab or a line end, it could forge a row. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\t\n]/g, ' ')
}

/** Prints no faster than the output is taken. A reader that has seen enough, like `head`, ends it. */
export async function printPieces(
  pieces: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const { Readable, promises } = process.getBuiltinModule('node:stream')
  try {
    await promises.pipeline(Readable.from(pieces, { highWaterMark: 1 }), process.stdout, { end: false })
  } catch (error) {
    if (systemCode(error) !== 'EPIPE') throw error
  }
}
