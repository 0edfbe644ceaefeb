// The shape of XML, and the failures in a JUnit report. This runs in a helper process.
import { SaxesParser, type SaxesTagPlain } from 'saxes'
import { counted } from '../../../utilities/counted.js'
import { clipped } from '../../brief.js'
import type { Section, Survey } from '../../tree.js'
import { MAX_FAILURES, type Path, shapeSection, Source, type StoredText, walkPaths } from '../surveying.js'

/** Up to this many failures are given with the start of their details. */
const FEW_FAILURES = 12

interface Failure {
  index: number
  test: string
  message: string
  details: string
}

class TestReport {
  private readonly counts = { tests: 0, failure: 0, error: 0, skipped: 0 }
  private readonly failures: Failure[] = []
  private test = { index: 0, name: '' }
  private open?: Failure

  opens({ name, attributes }: SaxesTagPlain, parent: string | undefined, index: number): void {
    if (name === 'testcase') {
      this.counts.tests++
      this.test = { index, name: [attributes.classname, attributes.name].filter(Boolean).join(' ') }
    }
    // A suite that could not even be set up has an error of its own.
    if (parent === 'testsuite' && name === 'error') this.test = { index, name: 'the suite' }
    else if (parent !== 'testcase') return
    if (name !== 'failure' && name !== 'error' && name !== 'skipped') return
    this.counts[name]++
    if (name === 'skipped' || this.failures.length === MAX_FAILURES) return
    const message = `${name}: ${attributes.message || (attributes.type ?? '')}`
    this.open = { index: this.test.index, test: this.test.name, message, details: '' }
    this.failures.push(this.open)
  }

  reads(text: string): void {
    if (this.open) this.open.details = (this.open.details + text.trimStart()).slice(0, 1000)
  }

  closes(): void {
    this.open = undefined
  }

  section(source: Source): Section | undefined {
    const { tests, failure, error, skipped } = this.counts
    if (tests === 0) return undefined
    const isFew = this.failures.length <= FEW_FAILURES
    const entries = this.failures.map(({ index, test, message, details }) => {
      const more = isFew || message.length < 25 ? clipped(details, isFew ? 200 : 80) : ''
      return `${source.placeOf(index)}${clipped(test, 160)}: ${clipped(message, isFew ? 200 : 100)}${more && ` | ${more}`}`
    })
    const title = `${counted(tests, 'test')}: ${counted(failure, 'failure')}, ${counted(error, 'error')}, ${skipped} skipped`
    return { title, entries, total: failure + error }
  }
}

interface Fault {
  index: number
  cause: string
}

function walk(source: Source, root: Path): { report: TestReport; fault?: Fault; end: number } {
  const [report, parser] = [new TestReport(), new SaxesParser()]
  const open: { name: string; path: Path }[] = []
  let fault: Fault | undefined
  /** Of the last tag. */
  let end = 0

  // It goes on after a fault: reports often hold control characters, which XML forbids.
  parser.on(
    'error',
    ({ message }) => (fault ??= { index: parser.position, cause: message.replace(/^[\d:]+ /, '') }),
  )
  parser.on('opentag', (tag) => {
    const index = source.text.lastIndexOf('<', parser.position - 1)
    const path = (open.at(-1)?.path ?? root).child(`/${tag.name}`, '/*', index)
    path.add()
    for (const [name, value] of Object.entries(tag.attributes))
      path.child(`/@${name}`, '/@*', index).add(undefined, () => value)
    report.opens(tag, open.at(-1)?.name, index)
    open.push({ name: tag.name, path })
  })
  for (const event of ['text', 'cdata'] as const) {
    parser.on(event, (text) => {
      if (/\S/.test(text)) open.at(-1)?.path.addExample(() => text.trimStart())
      report.reads(text)
    })
  }
  parser.on('closetag', () => {
    end = parser.position
    open.pop()
    report.closes()
  })
  parser.write(source.text).close()
  return { report, fault, end }
}

export async function survey(stored: StoredText): Promise<Survey> {
  const source = await Source.read(stored)
  const { paths, found } = walkPaths((root) => walk(source, root))
  const { report, fault, end } = found
  // A log may begin with some XML.
  if (paths.length === 0 || (fault?.cause.includes('outside of root') && end < source.text.length / 2))
    return { sections: [] }
  const tests = /^\/testsuites?$/.test(paths[0]!.name) ? report.section(source) : undefined
  const where = fault && source.wordsFor(fault.index)
  return {
    sections: [tests ?? shapeSection('the paths of its XML, with counts and examples', paths, source, 70)],
    notes: fault
      ? [`It is not well-formed at ${where}, so the counts may be wrong: ${clipped(fault.cause, 100)}`]
      : [],
  }
}
