// The ways in which a list counts its items, by Word's names for them.

type Counting = (count: number) => string | undefined

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
})
const HEBREW = [...'אבגדהוזחטיכלמנסעפצקרשת']
  .map((letter, at): [string, number] => [letter, ((at % 9) + 1) * 10 ** Math.floor(at / 9)])
  .reverse()
const UNITS =
  'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen'.split(
    ' ',
  )
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'.split(' ')
const ODD_ORDINALS: Record<string, string> = {
  one: 'first',
  two: 'second',
  three: 'third',
  five: 'fifth',
  eight: 'eighth',
  nine: 'ninth',
  twelve: 'twelfth',
}
/** Letters and Roman numerals grow with the count, which a file can set to anything. */
const MAX_SPELLED = 9999

const added =
  (values: [string, number][]): Counting =>
  (count) =>
    values.reduce((text, [sign, value]) => {
      const times = Math.floor(count / value)
      count -= times * value
      return text + sign.repeat(times)
    }, '')

/** After z come aa, bb and cc. */
const repeated =
  (signs: string): Counting =>
  (count) =>
    signs[(count - 1) % signs.length]!.repeat(Math.ceil(count / signs.length))

const cycled =
  (signs: string): Counting =>
  (count) =>
    signs[(count - 1) % signs.length]

const enclosed =
  (first: string, last: number): Counting =>
  (count) =>
    count <= last ? String.fromCharCode(first.charCodeAt(0) + count - 1) : String(count)

const digits =
  (signs: string): Counting =>
  (count) =>
    String(count).replace(/\d/g, (digit) => signs[Number(digit)]!)

const upper =
  (counting: Counting): Counting =>
  (count) =>
    counting(count)?.toUpperCase()

const capitalised =
  (counting: Counting): Counting =>
  (count) =>
    counting(count)?.replace(/^./, (first) => first.toUpperCase())

/** `signs` are those for 1 to 10. */
const byTens =
  (signs: string): Counting =>
  (count) => {
    if (count >= 100) return undefined
    const [tens, units] = [Math.floor(count / 10), count % 10]
    return (tens > 1 ? signs[tens - 1]! : '') + (tens > 0 ? signs[9]! : '') + (signs[units - 1] ?? '')
  }

function inWords(count: number): string | undefined {
  if (count < 20) return UNITS[count]
  if (count < 100) return TENS[Math.floor(count / 10) - 2]! + (count % 10 ? `-${UNITS[count % 10]}` : '')
  return undefined
}

const ordinalInWords: Counting = (count) =>
  inWords(count)?.replace(/\w+$/, (last) => ODD_ORDINALS[last] ?? `${last.replace(/y$/, 'ie')}th`)

const ordinal: Counting = (count) =>
  `${count}${(Math.floor(count / 10) % 10 !== 1 && ['', 'st', 'nd', 'rd'][count % 10]) || 'th'}`

const latin = repeated('abcdefghijklmnopqrstuvwxyz')
const russian = repeated('абвгдежзиклмнопрстуфхцчшщыэюя')
const chinese = byTens('一二三四五六七八九十')
const chineseDigits = digits('〇一二三四五六七八九')
const katakana = cycled(
  'アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン',
)
const iroha = cycled(
  'イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン',
)

const COUNTINGS = new Map<string, Counting>(
  Object.entries({
    decimalZero: (count: number) => String(count).padStart(2, '0'),
    numberInDash: (count: number) => `- ${count} -`,
    hex: (count: number) => count.toString(16).toUpperCase(),
    lowerLetter: latin,
    upperLetter: upper(latin),
    lowerRoman: added(ROMAN),
    upperRoman: upper(added(ROMAN)),
    ordinal,
    cardinalText: capitalised(inWords),
    ordinalText: capitalised(ordinalInWords),
    chicago: repeated('*†‡§'),
    decimalEnclosedCircle: enclosed('①', 20),
    decimalEnclosedCircleChinese: enclosed('①', 10),
    decimalEnclosedParen: enclosed('⑴', 20),
    decimalEnclosedFullstop: enclosed('⒈', 20),
    ideographEnclosedCircle: enclosed('㈠', 10),
    decimalFullWidth: digits('０１２３４５６７８９'),
    hindiNumbers: digits('०१२३४५६७८९'),
    thaiNumbers: digits('๐๑๒๓๔๕๖๗๘๙'),
    ideographDigital: chineseDigits,
    taiwaneseDigital: chineseDigits,
    chineseCounting: chinese,
    chineseCountingThousand: chinese,
    japaneseCounting: chinese,
    taiwaneseCounting: chinese,
    taiwaneseCountingThousand: chinese,
    koreanCounting: byTens('일이삼사오육칠팔구십'),
    ideographTraditional: cycled('甲乙丙丁戊己庚辛壬癸'),
    ideographZodiac: cycled('子丑寅卯辰巳午未申酉戌亥'),
    aiueo: katakana,
    aiueoFullWidth: katakana,
    iroha,
    irohaFullWidth: iroha,
    ganada: cycled('가나다라마바사아자차카타파하'),
    chosung: cycled('ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ'),
    russianLower: russian,
    russianUpper: upper(russian),
    // 15 and 16 are written as 9 + 6 and 9 + 7.
    hebrew1: (count: number) => added(HEBREW)(count)!.replace('יה', 'טו').replace('יו', 'טז'),
    arabicAlpha: repeated('أبتثجحخدذرزسشصضطظعغفقكلمنهوي'),
    arabicAbjad: repeated('أبجدهوزحطيكلمنسعفصقرشتثخذضظغ'),
  }),
)

/** Undefined for a way of counting that is not known here, or not that far. */
export function countedAs(format: string, count: number): string | undefined {
  if (format === 'none') return ''
  if (format === 'decimal' || format === 'decimalHalfWidth') return String(count)
  if (count === 0) return format === 'decimalZero' ? '00' : '0'
  return Number.isInteger(count) && count > 0 && count <= MAX_SPELLED
    ? COUNTINGS.get(format)?.(count)
    : undefined
}

/** For `Omissions`. */
export const UNKNOWN_COUNTING = 'list number(s) of an unknown style (shown in digits)'
