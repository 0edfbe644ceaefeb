// The sentences of a `reason`. They are for a model that has never seen these tools.
import { findTesseract, INSTALL_TESSERACT } from '../platform/tesseract.js'
import { cutToBytes } from '../utilities/utf8.js'
import type { Cautions } from './text/lines.js'
import type { Node } from './tree.js'

/** Joins the sentences that apply. */
export function reasonOf(...sentences: (string | false | undefined)[]): { reason?: string } {
  const reason = sentences.filter(Boolean).join(' ')
  return reason ? { reason } : {}
}

/** As many of the first items as take about `maxBytes`, and a count of the rest. The first is cut to fit. */
export function someOf(items: string[], maxBytes: number, total = items.length): string {
  let bytes = 0
  const shown = items.filter((item) => (bytes += Buffer.byteLength(item) + 2) <= maxBytes)
  if (shown.length === 0 && items[0]) shown.push(`${cutToBytes(items[0], maxBytes)}…`)
  const rest = total - shown.length
  return [...shown, ...(rest > 0 ? [`${rest} more`] : [])].join(', ')
}

export const FAULTS =
  'A few bytes are NUL or invalid; invalid ones show as U+FFFD. For text in another encoding, give encoding, such as "windows-1252".'

export function cautionsOf({ faults, redrawn }: Cautions): (string | false)[] {
  return [
    faults && FAULTS,
    redrawn &&
      'Where carriage returns redrew a line, only its last state is shown or searched; reading by offset shows every state.',
  ]
}

export function ocrOffer(): string {
  return findTesseract()
    ? 'With ocr: true, the text in images and scans is recognised.'
    : `To get the text in images and scans with ocr: true, ${INSTALL_TESSERACT}`
}

export function scannedPages(scans: string[] = [], acceptsImages: boolean): string | undefined {
  if (scans.length === 0) return undefined
  const call = acceptsImages ? ' Read one with page to see it as a picture.' : ''
  return `Pages without text, such as scans: ${someOf(scans, 80)}.${call} ${ocrOffer()}`
}

export const OFFER_RENDERED = 'This is its source; rendered: true gives the document that it stands for.'

export const OFFER_OVERVIEW = 'It is long: begin with overview_attachment, which shows what is where.'

/** The calls that go further into a file of this kind, when it is read as a whole. */
export function nextCalls(
  node: Node,
  isLong: boolean,
  acceptsImages: boolean,
  prefix = '',
): string | undefined {
  if (node.kind === 'archive') {
    const top = isLong ? ` For its folders alone, read member "${prefix || '/'}".` : ''
    return `Each line is a member's size and path. Read one with member: ${prefix}PATH, or look through them all with search_attachment.${top}`
  }
  if (node.holds === 'sheet') {
    return 'Read one sheet with sheet: NAME, where lines: "5-9" gives rows 5 to 9, or find a row with search_attachment.'
  }
  if (node.holds === 'page') {
    const drawn = node.picture && acceptsImages ? ' (with picture: true to see it drawn)' : ''
    return `Read one page with page: N${drawn}, or find the right page with search_attachment.`
  }
  return isLong ? 'To find something, call search_attachment; for the end, read with tail: 50.' : undefined
}
