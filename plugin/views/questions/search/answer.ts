// A search's result: its matches, and a reason that says what is missing from them and how to get it.
import { cautionsOf, ocrOffer, reasonOf, scannedPages, someOf } from '../../advice.js'
import { checkApplies } from '../../options.js'
import type { Subject } from '../../question.js'
import { viewAt, type ViewSettings } from '../../results.js'
import { joinLines } from '../../text/lines.js'
import { Unreadable } from '../../tree.js'
import type { View } from '../../types.js'
import { Matcher } from './matcher.js'
import { type Pattern, readPattern } from './pattern.js'
import { within } from './remarks.js'
import {
  fixedOptions,
  parseSearch,
  type SearchFacts,
  type SearchOptions,
  type SearchRequest,
} from './request.js'
import { spellCursor } from './resume.js'
import { Stop, Walk } from './walk.js'

const MAX_REASON_BYTES = 850
const SPLIT_PHRASE = 'In a document, a line end or a mark such as ** may split a phrase: try fewer words.'
const HOW_TO_READ =
  'To see more around line N, call read_attachment with lines "A-B" and the place in the headings above it, if any'

type Result = View & Partial<SearchFacts>

/** The options with which another search could find more. */
function offersOf({ sources, scans, couldRecognise }: Walk, { ocr }: SearchRequest): (string | false)[] {
  const names = sources.spell(80)
  return [
    sources.count > 0 &&
      `Only the source${names && ` of ${names}`} was searched: rendered: true searches the decoded text and attachments.`,
    // The sentence on scans makes this offer itself.
    couldRecognise && !ocr && scans.length === 0 && ocrOffer(),
  ]
}

function resultOf(
  walk: Walk,
  pattern: Pattern,
  request: SearchRequest,
  settings: ViewSettings,
  stop?: Stop,
): Result {
  const { results, skipped, scans, matchingNames } = walk
  const { matches, occurrences, shown, cut } = results
  const { offset } = request
  const next = offset + shown < matches ? offset + shown : undefined
  const cursor = (cut ?? stop)?.cursor
  const resume = cursor && spellCursor(cursor, fixedOptions(request))
  const goOn = `search again with resume "${resume}"${offset > 0 || next ? ' and no offset' : ''}`
  const same = request.resume ? ' and the same resume' : ''
  const isNone = matches === 0 && !stop
  const forms = (['rendered', 'ocr'] as const).filter((form) => request[form]).map((form) => `${form}: true`)
  // The calls that go on are never cut.
  const { reason: calls = '' } = reasonOf(
    stop && `${stop.message} The rest was not searched${cut ? '' : `: ${goOn}`}.`,
    cut && `Line ${cut.number} has ${cut.left} more matches: for them and all that follows, ${goOn}.`,
    next !== undefined &&
      (cut
        ? `Offset ${next}${same} goes on after that line instead.`
        : `More lines match${stop ? ' before there' : ''}: search again with offset ${next}${same}, or narrow the pattern.`),
  )
  const remarks = within(MAX_REASON_BYTES - Buffer.byteLength(calls), [
    pattern.note,
    isNone && (request.resume ? 'No further line matches.' : 'No line matches.'),
    ...offersOf(walk, request),
    isNone && pattern.whyNoMatch,
    isNone && walk.sawProse && request.pattern.includes(' ') && SPLIT_PHRASE,
    matchingNames.count > 0 && `A name matches: ${matchingNames.spell(200)}.`,
    request.ocr
      ? scans.length > 0 && `Pages without recognised text: ${someOf(scans, 80)}.`
      : scannedPages(scans, settings.acceptsImages),
    walk.notes.spell(),
    ...cautionsOf(results.cautions),
    skipped.count > 0 && `Not searched: ${skipped.spell()}`,
    shown > 0 && `${[HOW_TO_READ, ...forms].join(', and ')}.`,
  ])
  const unsearched = skipped.count + scans.length + walk.slowLines
  const rest = {
    ...(resume && { resume }),
    ...(unsearched > 0 && { unsearched }),
    ...reasonOf(calls, remarks),
  }
  // A search that had to stop gives what it has found; with nothing, it must not pass for "no match".
  if (stop && matches === 0) return { view: 'summary', ...rest }
  return {
    view: 'text',
    matches,
    occurrences,
    offset,
    ...(next !== undefined && { next }),
    ...rest,
    block: { type: 'text', text: joinLines(results.output.lines) },
  }
}

export async function answer(
  subject: Subject,
  options: SearchOptions,
  settings: ViewSettings,
): Promise<Result> {
  const request = parseSearch(options)
  const { member, page, sheet, encoding, rendered } = request
  const pattern = await readPattern(request.pattern)
  const walk = new Walk(await Matcher.of(pattern, settings.signal), request, settings)

  async function resultAfter(work: Promise<void>): Promise<Result> {
    try {
      await work
      return resultOf(walk, pattern, request, settings)
    } catch (error) {
      if (error instanceof Stop) return resultOf(walk, pattern, request, settings, error)
      if (!(error instanceof Unreadable)) throw error
      throw new Unreadable(reasonOf(error.message, ...offersOf(walk, request)).reason)
    }
  }

  if (subject.allFiles && (member ?? page ?? sheet) === undefined)
    return resultAfter(walk.inFiles(subject.allFiles))
  const view = await viewAt(await subject.file(), request, settings, ({ node, ...place }) => {
    // In an archive, `encoding` is for its members; with `rendered`, for the source.
    checkApplies(node, { page, sheet, ...(node.kind !== 'archive' && !rendered && { encoding }) })
    return resultAfter(walk.inNode(place, node))
  })
  delete view.sheets
  return view
}
