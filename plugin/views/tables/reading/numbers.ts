// Numbers as people write them.

/** Written plainly, and with no zero at the end of a fraction, such as `-1234.5`. */
export type Digits = string

export interface WrittenNumber {
  /** Its value if a point marks decimals, and if a comma does. One of them may be impossible. */
  point?: Digits
  comma?: Digits
  /** A currency, `%` or a word such as `kg`. */
  unit?: string
  /** Whether it is written in a way that a note should show. */
  isDressed?: boolean
}

const PLAIN = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/
const LIKE_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/
/** Within a DOUBLE's range, and not a code such as `12E34` or `1E234`. */
const EXPONENT = /^([+-]?)(\d|\d+(?=[.,]))(?:([.,])(\d+))?e([+-][012]?\d\d?|\d\d?)$/i
const CODES = Intl.supportedValuesOf('currency').join('|')
const CURRENCY = String.raw`[A-Z]{0,2}\p{Sc}|(?:${CODES}|kr\.?|Fr\.|Rs\.?)(?= )`
const DRESSED = new RegExp(
  String.raw`^(?<before>[-+(]?) ?(?<currency>${CURRENCY})? ?(?<inner>[-(]?)(?<body>[.,]?\d(?:[\d.,' ]*\d)?)` +
    String.raw`(?<close>\)?)(?: ?(?<sign>[%\p{Sc}円元])| (?<word>[\p{L}°][\p{L}/]{0,7}))?(?<after>[-)]?)$`,
  'u',
)

/** In groups of three, or as in India. Zeros at the start mark an id. */
const bodyPattern = (decimal: string, thousands: string): RegExp =>
  new RegExp(
    String.raw`^(0|[1-9]\d*|[1-9]\d{0,2}([${thousands}' ])(?:(?:\d{3}\2)*|(?:\d{2}\2)+)\d{3})?(?:[${decimal}](\d+))?$`,
  )
const POINT_BODY = bodyPattern('.', ',')
const COMMA_BODY = bodyPattern(',', '.')

/** `shift` moves the decimal point to the right. */
function digitsOf(isNegative: boolean, whole: string, fraction: string, shift = 0): Digits {
  const at = whole.length + shift
  const all = ('0'.repeat(Math.max(0, -at)) + whole + fraction).padEnd(at, '0')
  const before = all.slice(0, Math.max(0, at)).replace(/^0+/, '') || '0'
  const after = all.slice(Math.max(0, at)).replace(/0+$/, '')
  return `${isNegative ? '-' : ''}${before}${after && `.${after}`}`
}

function dressedNumber(text: string): WrittenNumber | undefined {
  const { before, currency, inner, body, close, sign, word, after } = DRESSED.exec(text)?.groups ?? {}
  const marks = `${before}${inner}${close}${after}`
  if (!body || !['', '+', '-', '()'].includes(marks) || (currency && (sign ?? word))) return undefined
  // A telephone number.
  if (marks === '+' && /^[\d ]{8,}$/.test(body)) return undefined
  const unit = currency ?? sign ?? word
  const [point, comma] = [POINT_BODY, COMMA_BODY].map((pattern) => {
    const [matched, whole = '', , fraction = ''] = pattern.exec(body) ?? []
    return matched && digitsOf(/[-(]/.test(marks), whole.replace(/\D/g, ''), fraction, unit === '%' ? -2 : 0)
  })
  return (point ?? comma) ? { point, comma, unit, isDressed: true } : undefined
}

/** As programs write one, such as `-1234.50`. */
export function plainNumber(text: string): WrittenNumber | undefined {
  if (!PLAIN.test(text)) return undefined
  const at = text.indexOf('.')
  if (at < 0) return { point: text, comma: text }
  const point = text.endsWith('0') ? text.replace(/\.?0+$/, '') : text
  return {
    point,
    comma: at === text.length - 4 && LIKE_THOUSANDS.test(text) ? text.replace('.', '') : undefined,
  }
}

export function parseNumber(text: string): WrittenNumber | undefined {
  const plain = plainNumber(text)
  if (plain) return plain
  if (!/^.{0,6}[\d０-９]/.test(text)) return undefined
  const [, minus, whole, mark, fraction = '', exponent] = EXPONENT.exec(text) ?? []
  if (whole) {
    const digits = digitsOf(minus === '-', whole, fraction, Number(exponent))
    // So a spreadsheet saves a long id, whose last digits are then lost.
    const isDressed = Number(exponent) > 10 && Number(exponent) < 20
    return { point: mark === ',' ? undefined : digits, comma: mark === '.' ? undefined : digits, isDressed }
  }
  // Full-width forms only: NFKC would also turn 10² into 102.
  const narrow = text.replace(/[！-～￥]/g, (wide) => wide.normalize('NFKC'))
  return dressedNumber(narrow.replace(/[−–]/g, '-').replaceAll('’', "'").replace(/\s/g, ' '))
}

/** A number that its file stores as one, so that nothing about it is in doubt. */
export function storedNumber(value: number): WrittenNumber {
  let digits = String(value)
  if (digits.includes('e')) {
    const [, minus, whole, fraction, exponent] = /^(-?)(\d)\.?(\d*)e(.+)$/.exec(digits)!
    digits = digitsOf(minus === '-', whole!, fraction!, Number(exponent))
  }
  return { point: digits, comma: digits }
}

/** A DOUBLE holds no more digits than this. */
const DOUBLE_DIGITS = 17
/** Longer fractions are taken as measured or computed, not as counted. */
const MAX_EXACT_SCALE = 10

/** Finds the narrowest type that holds some numbers without rounding any. */
export class NumberRange {
  #whole = 1
  #scale = 0
  #fitsDouble = true

  add(digits: Digits): void {
    const point = digits.indexOf('.')
    const whole = (point < 0 ? digits.length : point) - (digits[0] === '-' ? 1 : 0)
    if (whole > this.#whole) this.#whole = whole
    if (point >= 0) this.#scale = Math.max(this.#scale, digits.length - point - 1)
    if (digits.length < DOUBLE_DIGITS - 1) return
    const significant = digits.replace(/\D/g, '').replace(/^0+|0+$/g, '').length
    if (significant > (point < 0 ? DOUBLE_DIGITS - 2 : DOUBLE_DIGITS)) this.#fitsDouble = false
  }

  /** Undefined if no type does. */
  get type(): string | undefined {
    const [scale, width] = [this.#scale, this.#whole + this.#scale]
    if (scale === 0 && width <= 18) return 'BIGINT'
    // The product of two narrow decimals must fit in 18 digits too.
    if (scale <= 4 && width <= 12) return `DECIMAL(18,${scale})`
    if (this.#fitsDouble && (scale > MAX_EXACT_SCALE || width > 38)) return 'DOUBLE'
    return width <= 38 ? `DECIMAL(38,${scale})` : undefined
  }
}
