// The shape of JSON or JSON Lines, and the failed requests in a HAR. This runs in a helper process.
import jsonc from 'jsonc-parser'
import { counted } from '../../../utilities/counted.js'
import { clipped } from '../../brief.js'
import type { Section, Survey } from '../../tree.js'
import { MAX_FAILURES, type Path, shapeSection, Source, type StoredText, walkPaths } from '../surveying.js'

/** Up to this many kinds of failed request are given with the start of their answers. */
const FEW_FAILURES = 15
/** What comes before a fault in the first so many characters says too little of the shape. */
const EARLY_FAULT = 2000
const HAR_ENTRY = '.log.entries[]'

interface HarEntry {
  request?: { method?: unknown; url?: unknown }
  response?: {
    status?: unknown
    statusText?: unknown
    _error?: unknown
    content?: { text?: unknown; encoding?: unknown }
  }
}

const textOf = (value: unknown): string => (typeof value === 'string' ? value : '')

class Requests {
  private count = 0
  private failed = 0
  private readonly failures = new Map<string, { index: number; count: number; entry: HarEntry }>()

  add(entry: HarEntry, index: number): void {
    const status = Number(entry.response?.status ?? 0)
    this.count++
    // Browsers give 0 or -1 to a request that got no answer.
    if (status > 0 && status < 400 && !entry.response?._error) return
    this.failed++
    const key = `${status} ${textOf(entry.request?.method)} ${textOf(entry.request?.url)}`
    const known = this.failures.get(key)
    if (known) known.count++
    else if (this.failures.size < MAX_FAILURES) this.failures.set(key, { index, count: 1, entry })
  }

  section(source: Source): Section | undefined {
    if (this.count === 0) return undefined
    const isFew = this.failures.size <= FEW_FAILURES
    const failures = [...this.failures]
    const entries = failures.map(([request, { index, count, entry }]) => {
      const { statusText, _error, content } = entry.response ?? {}
      const body = isFew && content?.encoding === undefined ? clipped(textOf(content?.text), 120) : ''
      const more = [
        count > 1 && `×${count}`,
        clipped(textOf(_error) || textOf(statusText), 60),
        body && `| ${body}`,
      ]
      return source.placeOf(index) + [clipped(request, isFew ? 200 : 120), ...more].filter(Boolean).join(' ')
    })
    const unlisted = this.failed - failures.reduce((sum, [, { count }]) => sum + count, 0)
    return {
      title: `${counted(this.count, 'request')}, ${this.failed} failed`,
      entries,
      total: entries.length + unlisted,
    }
  }
}

/** Notes each value at its path. `fault` is where the text first stops being JSON. */
function walk(text: string, root: Path): { requests: Requests; fault?: number } {
  const requests = new Requests()
  const open: { path: Path; index: number; step: string }[] = []
  let [fault, keyIndex]: [number | undefined, number] = [undefined, 0]
  function pathAt(index: number): Path {
    const outer = open.at(-1)
    if (!outer) return root.child('', '', index)
    return outer.path.child(outer.step, '.*', outer.step === '[]' ? index : keyIndex)
  }
  function begin(type: 'object' | 'array', index: number): void {
    const path = pathAt(index)
    path.add(type)
    open.push({ path, index, step: '[]' })
  }
  jsonc.visit(
    text,
    {
      onObjectBegin: (index) => begin('object', index),
      onArrayBegin: (index) => begin('array', index),
      onObjectProperty(key, index) {
        open.at(-1)!.step = `.${key}`
        keyIndex = index
      },
      onLiteralValue: (value: unknown, index, length) =>
        pathAt(index).add(value === null ? 'null' : typeof value, () =>
          text.slice(index, index + Math.min(length, 200)),
        ),
      onArrayEnd: () => void open.pop(),
      onObjectEnd(end) {
        const { path, index } = open.pop()!
        // After a fault the parser closes what was cut off.
        if (path.name === HAR_ENTRY && fault === undefined)
          requests.add(jsonc.parse(text.slice(index, end + 1)) as HarEntry, index)
      },
      onError: (_error, index) => void (fault ??= index),
    },
    { allowTrailingComma: true },
  )
  return { requests, fault }
}

export async function survey(stored: StoredText): Promise<Survey> {
  const source = await Source.read(stored)
  const { paths, found } = walkPaths((root) => walk(source.text, root))
  const { requests, fault } = found
  if (fault !== undefined && fault < Math.min(EARLY_FAULT, source.text.length / 2))
    return { sections: [], notes: [`It is not valid JSON at ${source.wordsFor(fault)}.`] }
  const har = requests.section(source)
  const where = fault !== undefined && source.wordsFor(fault)
  return {
    sections: [
      ...(har ? [har] : []),
      shapeSection('the paths of its JSON, with types, counts and examples', paths, source, har ? 8 : 70),
    ],
    notes: where ? [`It is cut off or not valid JSON at ${where}, so the counts may be wrong.`] : [],
  }
}
