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
