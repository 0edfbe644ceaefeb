// The text of a shape, as slides, sheets, charts and diagrams all store it.
import { markedText, oneLine, type Span } from '../markdown.js'
import { COLOURED_TEXT } from './colours.js'
import { countedAs, UNKNOWN_COUNTING } from './counting.js'
import { equationOf } from './math.js'
import type { Omissions } from './omissions.js'
import type { Relationships } from './package.js'
import { inUnicode, tellingBullet } from './symbols.js'
import { child, descendants, type Element } from './xml.js'

const MAX_LEVEL = 8
/** A scheme such as `alphaLcParenR` is a way of counting, and what stands round the number. */
const SCHEME = /^(.*?)(ParenBoth|ParenR|Period|Plain|Minus)$/
const COUNTINGS = new Map(
  Object.entries({
    arabic: 'decimal',
    arabicDb: 'decimalFullWidth',
    alphaLc: 'lowerLetter',
    alphaUc: 'upperLetter',
    romanLc: 'lowerRoman',
    romanUc: 'upperRoman',
    circleNumDb: 'decimalEnclosedCircle',
    circleNumWdBlack: 'decimalEnclosedCircle',
    circleNumWdWhite: 'decimalEnclosedCircle',
    ea1Chs: 'chineseCounting',
    ea1Cht: 'chineseCounting',
    ea1JpnChsDb: 'chineseCounting',
    ea1JpnKor: 'chineseCounting',
    hindiNum: 'hindiNumbers',
    thaiNum: 'thaiNumbers',
  }),
)
const ENDINGS: Record<string, string> = { ParenBoth: ')', ParenR: ')', Period: '.', Plain: '', Minus: '-' }

/** What the shapes of one part refer to. */
export interface TextSource {
  relationships: Relationships
  omissions: Omissions
}

/** The address outside the file to which a run's or a shape's properties link. */
export function linkOf(properties: Element | undefined, { relationships }: TextSource): string | undefined {
  const link = relationships.namedBy(child(properties, 'hlinkClick'))
  return link?.path === undefined ? link?.target : undefined
}

/** `defaults` are the properties that its runs inherit, the nearest first. */
function spansOf(paragraph: Element, defaults: (Element | undefined)[], source: TextSource): Span[] {
  return descendants(paragraph, 'r', 'fld', 'br', 'oMathPara', 'oMath').map((run) => {
    if (run.name === 'br') return { text: '\n' }
    if (run.name.startsWith('oMath')) return { text: equationOf(run) }
    const own = child(run, 'rPr')
    const nearest = (get: (properties?: Element) => string | undefined): string | undefined =>
      [own, ...defaults].map(get).find((value) => value !== undefined)
    const font = (name: string): string | undefined =>
      nearest((each) => child(each, name)?.attributes.typeface)
    const baseline = parseFloat(nearest((each) => each?.attributes.baseline) ?? '0')
    return {
      text: inUnicode(
        child(run, 't')?.text ?? '',
        font('latin'),
        source.omissions,
        font('sym') ?? font('latin'),
      ),
      raised: baseline > 0,
      lowered: baseline < 0,
      struck: (nearest((each) => each?.attributes.strike) ?? 'noStrike') !== 'noStrike',
      link: linkOf(own, source),
    }
  })
}

function numberOf(scheme: string, count: number, { omissions }: TextSource): string {
  const [, counting = '', ending = 'Period'] = SCHEME.exec(scheme) ?? []
  const number = countedAs(COUNTINGS.get(counting) ?? '', count)
  if (number === undefined) omissions.count(UNKNOWN_COUNTING)
  return `${ending === 'ParenBoth' ? '(' : ''}${number ?? count}${ENDINGS[ending]}`
}

/** Text that is all of one colour is only designed so. */
function hasColouredWords(body: Element | undefined): boolean {
  const runs = descendants(body, 'r').filter(
    (run) => !child(run, 'rPr', 'hlinkClick') && child(run, 't')?.text.trim(),
  )
  const colours = runs.map((run) => child(run, 'rPr', 'solidFill')?.children[0]?.attributes.val)
  return new Set(colours).size > 1 || runs.some((run) => child(run, 'rPr', 'highlight'))
}

/** A line for each paragraph that has text. `inherited` are the list styles of its placeholders, the nearest first. */
export function paragraphsOf(
  body: Element | undefined,
  source: TextSource,
  inherited: (Element | undefined)[] = [],
): string[] {
  if (hasColouredWords(body)) source.omissions.count(COLOURED_TEXT)
  const styles = [child(body, 'lstStyle'), ...inherited]
  /** The list that is under way at each level. */
  const lists: ({ kind: string; count: number } | undefined)[] = []
  return descendants(body, 'p').flatMap((paragraph) => {
    const own = child(paragraph, 'pPr')
    const level = Math.min(Math.abs(parseInt(own?.attributes.lvl ?? '')) || 0, MAX_LEVEL)
    const properties = [own, ...styles.map((style) => child(style, `lvl${level + 1}pPr`))]
    const defaults = properties.map((each) => child(each, 'defRPr'))
    const text = markedText(spansOf(paragraph, defaults, source)).trim()
    if (!text) return []

    const nearest = (...names: string[]): Element | undefined =>
      properties.flatMap((each) => each?.children ?? []).find(({ name }) => names.includes(name))
    const bullet = nearest('buAutoNum', 'buChar', 'buNone', 'buBlip')
    const { type = '', startAt = '1', char = '' } = bullet?.attributes ?? {}
    const [kind, before] = [`${type} ${startAt}`, lists[level]]
    const count = before?.kind === kind ? before.count + 1 : Number(startAt)
    lists.length = level
    let label = tellingBullet(char, nearest('buFont')?.attributes.typeface)
    if (bullet?.name === 'buAutoNum') {
      lists[level] = { kind, count }
      label = numberOf(type, count, source)
    }
    return '  '.repeat(level) + (label ? `${label} ${text}` : text)
  })
}

export const shapeLine = (body: Element | undefined, source: TextSource): string =>
  oneLine(paragraphsOf(body, source).join(' '))
