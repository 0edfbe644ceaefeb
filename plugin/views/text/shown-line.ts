// A line as `lines`, `tail` and search show it: as a terminal would leave it, and cut when it is very long.

/** Colours and cursor movements, titles and links, and the short escapes. None runs over a line's end. */
// eslint-disable-next-line no-control-regex
const ESCAPE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?/g

export function withoutEscapes(text: string): string {
  return text.includes('\x1b') ? text.replace(ESCAPE, '') : text
}

export interface LastState {
  shown: string
  /** Where in the line it starts; above 0 when a carriage return hid what came before. */
  from: number
}

/** What was last written after a carriage return, without escapes. */
export function lastState(line: string): LastState {
  for (let end = line.length; ;) {
    const from = end === 0 ? 0 : line.lastIndexOf('\r', end - 1) + 1
    const shown = withoutEscapes(line.slice(from, end))
    if (shown !== '' || from === 0) return { shown, from }
    end = from - 1
  }
}

/** Whether a carriage return hides a part of one of these lines. */
export function isRedrawn(lines: string): boolean {
  return lines.includes('\r') && /[^\r\n]\r+[^\r\n]/.test(lines)
}

/** The last state of each of these lines, with a line feed between each two. */
export function lastStates(lines: string): string {
  const text = withoutEscapes(lines.endsWith('\n') ? lines.slice(0, -1) : lines)
  if (!isRedrawn(text)) return text.replaceAll('\r', '')
  return text
    .split('\n')
    .map((line) => lastState(line).shown)
    .join('\n')
}

/** The place in `line` of the character at `index` of its last state. */
function indexInLine(line: string, { from }: LastState, index: number): number {
  let at = index
  for (const escape of line.slice(from).matchAll(ESCAPE)) {
    if (escape.index >= at) break
    at += escape[0].length
  }
  return from + at
}

/** Never between the halves of a surrogate pair. */
function betweenCharacters(text: string, index: number): number {
  return index > 0 && text.codePointAt(index - 1)! > 0xffff ? index - 1 : index
}

/** A line, or a piece of one that is too long to hold. */
export interface Line {
  text: string
  /** The byte offset of a place in `text`. */
  offsetOf(index: number): number
  /** For a piece that is not the line's first: the byte offset at which the line starts. */
  lineOffset?: number
  /** True for a piece that is not the line's last. */
  goesOn?: boolean
}

/** Which `width` characters of a last state are shown, so that those at `focus` are among them. */
export function windowIn(shown: string, width: number, focus: number): [start: number, end: number] {
  const wanted = Math.min(focus - Math.floor(width / 3), shown.length - width)
  const start = betweenCharacters(shown, Math.max(0, wanted))
  return [start, betweenCharacters(shown, Math.min(shown.length, start + Math.max(width, 2)))]
}

/** About `width` characters of the line, around the place `focus` in its last state, and how to read the rest. */
export function showLine(line: Line, width: number, focus = 0, state = lastState(line.text)): string {
  const { shown } = state
  const [start, end] = windowIn(shown, width, focus)
  const startsEarlier = start > 0 || line.lineOffset !== undefined
  const part = (startsEarlier ? '…' : '') + shown.slice(start, end)
  if (end < shown.length || line.goesOn) {
    return `${part}… [cut; offset ${line.offsetOf(indexInLine(line.text, state, end))} reads on]`
  }
  return startsEarlier
    ? `${part} [cut; offset ${line.lineOffset ?? line.offsetOf(state.from)} reads from its start]`
    : part
}
