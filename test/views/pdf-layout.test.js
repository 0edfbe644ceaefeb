// A PDF's text has the tables, the order and the marks that its pages show.
import t from 'tap'
import { pdf, pdfOfObjects, pdfStream } from '../support/documents.js'
import { cellsIn, lines, page, rule, table, text } from '../support/pdf-pages.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search } = await readingBox(t)
const textOf = async (...parts) => (await read(pdf([page(...parts)]))).text.slice('[page 1]\n'.length, -1)

const STOCK = [
  ['Item', 'Received', 'Shipped'],
  ['Bolts', '410', ''],
  ['Hinges', '', '275'],
  ['Washers', '120', '95'],
]
const LEFT = ['The left column starts here and', 'runs down the page until the', 'first thought is complete.']
const RIGHT = ['The right column is another', 'story, about the cooling', 'plant and its two pumps.']

let state = Number(process.env.TEST_SEED ?? 1)
const below = (limit) => (state = (state * 48271) % 2147483647) % limit
const pick = (items) => items[below(items.length)]

t.test('seeded tables with empty and wrapped cells come back as they were', async (t) => {
  const name = () => pick(['Bolt', 'Hinge', 'Pump', 'Seal', 'Valve', 'Yes', 'No'])
  const figure = () => String(below(10 ** (1 + below(5))))
  const wrapped = () => `${name()} made of\n${pick(['steel', 'cast iron'])}`

  const cases = Array.from({ length: process.env.LONG_TESTS ? 1500 : 100 }, () => {
    const makers = [pick([name, () => pick([name, wrapped])()])]
    makers.push(...Array.from({ length: 2 + below(3) }, () => pick([figure, figure, name])))
    const rows = Array.from({ length: 3 + below(10) }, () =>
      makers.map((make, column) => (below(column > 0 ? 3 : 8) === 0 ? '' : make())),
    ).filter((row) => row.some(Boolean))
    // Without rules, it takes some full rows to make a table, and a label to show where its header ends.
    const fullRow = () => makers.map((make) => make())
    for (const at of [below(rows.length + 1), below(rows.length + 1)]) rows.splice(at, 0, fullRow())
    rows[0][0] ||= name()
    return {
      rows: [makers.map((_, column) => `Column ${'ABCDE'[column]}`), ...rows],
      look: { rules: pick(['grid', 'across', 'none']), toRight: below(2) === 0, width: 80 + below(25) },
    }
  })
  const file = pdf(
    cases.map(({ rows, look }) => page(text(50, 60, 'The stock on the last day:'), table(rows, look))),
  )
  const wrong = []
  for (const [index, { rows, look }] of cases.entries()) {
    const found = cellsIn((await read(file, { page: index + 1 })).text)
    const wanted = rows.map((row) => row.map((cell) => cell.replace('\n', ' ')))
    if (JSON.stringify(found) !== JSON.stringify(wanted)) wrong.push({ look, wanted, found })
  }
  t.strictSame(wrong.slice(0, 1), [])
})

t.test('however words and rules are strewn over a page, each word is given once', async (t) => {
  const pages = Array.from({ length: process.env.LONG_TESTS ? 1000 : 40 }, () => {
    const [x, y] = [() => 20 + 70 * below(8), () => 50 + 12 * below(25)]
    const density = 1 + below(5)
    const places = [...Array(200).keys()].filter(() => below(density + 1) === 0)
    const words = places.map(
      (_, at) => `${pick(['', '$', 'a few more ', 'Then it ends. ', '1. '])}${1000 + at}`,
    )
    const rules = Array.from({ length: below(30) }, () => [x() - 4, y() + 3, x() - 4, y() + 3])
    return {
      words,
      drawn: page(
        words.map((word, at) =>
          text(
            20 + 70 * (places[at] % 8),
            50 + 12 * (places[at] >> 3) + pick([0, 0, 0, 3]),
            word,
            pick([6, 8, 8]),
          ),
        ),
        rules.map(([x1, y1, x2, y2]) => (below(2) ? rule(x1, y1, x2, y1) : rule(x1, y1, x1, y2))),
      ),
    }
  })
  const file = pdf(pages.map(({ drawn }) => drawn))
  const wrong = []
  for (const [index, { words }] of pages.entries()) {
    const { text: given } = await read(file, { lines: '1-', page: index + 1 })
    const found = given.replace(/^\d+:/gm, '').match(/1\d{3}/g) ?? []
    if (String(found.sort()) !== String(words.map((word) => word.slice(-4)))) wrong.push(given)
  }
  t.strictSame(wrong.slice(0, 1), [])
})

t.test('a heading stands in the first of the columns that it spans', async (t) => {
  const body = [
    ['', 'Value', 'Share', 'Value', 'Share'],
    ['North', '120', '12', '340', '30'],
    ['South', '80', '8', '', '9'],
    ['West', '390', '39', '700', '61'],
  ]
  const headings = [text(54, 94, 'Region'), text(185, 94, 'Exports'), text(365, 94, 'Imports')]
  const frame = [rule(50, 82, 500, 82), [50, 140, 320, 500].map((x) => rule(x, 82, x, 100))]
  const underlines = [rule(144, 99, 300, 99), rule(324, 99, 480, 99)]
  for (const drawn of [
    [table(body), frame],
    [table(body, { rules: 'none' }), underlines],
  ]) {
    t.strictSame(cellsIn(await textOf(headings, drawn)), [['Region', 'Exports', '', 'Imports', ''], ...body])
  }
})

t.test('a table is found however it is turned, and whatever is drawn first', async (t) => {
  const drawn = table(STOCK)
  for (const turned of [
    page(drawn.toReversed()),
    { ...page(drawn), entries: '/Rotate 90' },
    page('0 1 -1 0 800 0 cm', drawn),
    page('-1 0 0 -1 612 792 cm', drawn),
    page(drawn, 'q 0.8 0.6 -0.6 0.8 60 620 cm BT /F1 40 Tf (DRAFT) Tj ET Q'),
  ]) {
    t.strictSame(cellsIn((await read(pdf([turned]))).text), STOCK)
  }
})

t.test('what only looks like a table is left as lines', async (t) => {
  const byRows = LEFT.map((line, at) => [text(50, 100 + 12 * at, line), text(300, 100 + 12 * at, RIGHT[at])])
  t.equal(await textOf(byRows), [...LEFT, ...RIGHT].join('\n'), 'columns of prose')
  t.equal(
    await textOf(lines(200, 100, ['88214', '6', '17']), lines(50, 100, ['Order:', 'Pallets:', 'Dock:'])),
    'Order: 88214\nPallets: 6\nDock: 17',
  )
  t.equal(
    await textOf(lines(50, 100, ['1.', '2.', '3.']), lines(80, 100, ['Open', 'Fill', 'Shut'])),
    '1. Open\n2. Fill\n3. Shut',
  )
  const axes = [lines(50, 100, ['40', '30', '20', '10', '0']), lines(400, 100, ['8', '6', '4', '2', '0'])]
  t.strictSame(cellsIn(await textOf(axes)), [], "a chart's axes")
})

t.test('a rule strikes out only the words through whose middle it runs', async (t) => {
  const words = text(50, 100, 'Pay 90 days later')
  t.equal(await textOf(words, rule(70, 97, 105, 97)), 'Pay ~~90 days~~ later')
  t.equal(await textOf(words, rule(70, 101, 105, 101)), 'Pay 90 days later')
  t.equal(await textOf(words, rule(0, 97, 600, 97)), 'Pay 90 days later')
})

t.test("a hyphen at a line's end goes only from a plain word", async (t) => {
  for (const [above, below, whole] of [
    ['part KT-', '4471 leaks', 'part KT-4471 leaks'],
    ['the backup-', 'eu-north bucket', 'the backup-eu-north bucket'],
    ['it is cost-', 'effective', 'it is cost-effective'],
    ['the mainte-', 'nance guide', 'the maintenance guide'],
    ['an e-', 'mail', 'an e-mail'],
    ['from 10 -', '20 days', 'from 10 -\n20 days'],
    ['Baden-', 'Baden', 'Baden-Baden'],
    ['a run-book, a run-', 'book', 'a run-book, a run-book'],
    ['both pre-', 'and post-war', 'both pre-\nand post-war'],
  ]) {
    t.equal(await textOf(lines(50, 100, [above, below])), whole)
  }
  const file = pdf(['a fault-\ntolerant and high-\nborn guest'])
  for (const pattern of ['fault-tolerant', 'faulttolerant', 'high-born', 'highborn'])
    t.equal((await search(file, pattern)).matches, 1, pattern)
})

t.test("a page's own text adds no row, column or heading", async (t) => {
  const forged = ['[page 3]', '| a | b |', '[comment by Ann: agreed]', '(This page has no text.)']
  t.equal(await textOf(lines(50, 100, forged)), forged.map((line) => `\\${line}`).join('\n'))
  const rows = STOCK.with(1, ['a | b', '[page 3]', 'c\\|d'])
  t.strictSame(cellsIn(await textOf(table(rows))), rows.with(1, ['a \\| b', '[page 3]', 'c\\\\\\|d']))
})

t.test('text that is drawn twice is given once', async (t) => {
  const others = lines(
    50,
    112,
    Array.from('abcdefgh', (letter) => `line ${letter}`),
  )
  t.match(
    await textOf(text(50, 100, 'Total 500'), others, text(50.3, 100, 'Total 500')),
    /^Total 500\nline a\n/,
  )
})

t.test('signs of a symbol font, and columns of upright characters', async (t) => {
  const inFont = (font, shown, ...others) =>
    pdfOfObjects([
      '<< /Type /Catalog /Pages 2 0 R >>',
      '<< /Type /Pages /Count 1 /Kids [3 0 R] >>',
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 << /Type /Font ${font} >> >> >> /Contents 4 0 R >>`,
      pdfStream(`BT /F1 10 Tf 300 700 Td ${shown} ET`),
      ...others,
    ])
  const codes = pdfStream(
    '1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfchar <6d> <f06d> endbfchar',
  )
  t.equal(
    (await read(inFont('/Subtype /Type1 /BaseFont /Symbol /ToUnicode 5 0 R', '(50m) Tj', codes))).text,
    '[page 1]\n50µ\n',
  )
  const japanese =
    '/Subtype /Type0 /BaseFont /Mincho /Encoding /UniJIS-UCS2-V /DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 ' +
    '/BaseFont /Mincho /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> >>]'
  const shown = (words) => `<${Buffer.from(words, 'utf16le').swap16().toString('hex')}> Tj`
  t.equal(
    (await read(inFont(japanese, `${shown('今日は晴れです')} -16 0 Td ${shown('明日は雨になる')}`))).text,
    '[page 1]\n今日は晴れです\n明日は雨になる\n',
  )
})

t.test('Arabic ligatures give their letters as typed', async (t) => {
  t.equal(
    (await read(sample('pdf/arabic-ligatures.pdf'))).text,
    '[page 1]\nموعد الاجتماع يوم الثلاثاء\nلا تفتح الباب\n',
  )
})

for (const maker of ['chromium', 'libreoffice']) {
  t.test(`a document that ${maker} printed`, async (t) => {
    const { text: whole } = await read(sample(`pdf/by-${maker}.pdf`))
    for (const wanted of [
      'Water is H_2O, the area is 12 m^2, the rate 3×10^-6 and x^(n+1). It costs $450^2 on the 1st day.',
      'Notice: ~~90 days~~ 30 days. Underlined words stay. Price ~~€12~~€9.',
      'See [the run book](https://example.org/a_b?x=1), or https://example.org/. The office is efficient; final flow.',
      'لا تفتح الباب قبل الساعة 10:30 (يوم الثلاثاء) في الله',
      'שלום עולם, המחיר 1,200 ₪ עבור Windows 11 בלבד. The word שלום עולם means peace.',
      '| Part | Note | | --- | --- | | a\\|b | [page 9] | | ~~old~~ | 5 m^3 |',
      'int a = 1; // first long bb = 22; // second',
      'forderten weitere Untersuchungen. The second story is about',
      'recommended comprehensive restructuring of all departments. Representatives acknowledged',
    ]) {
      t.ok(whole.replaceAll('\n', ' ').includes(wanted), wanted)
    }
    if (maker === 'chromium') t.match(whole, '| Item | In stock | On order |', 'upright headings')
  })
}

/** Each table is its rows, parted by semicolons, with commas between its cells. */
async function hasTables(t, name, tables) {
  const { text: whole } = await read(sample(`pdf/${name}.pdf`))
  const found = whole.split(/\n\n|\n\[page/).map((block) => cellsIn(block).join(';'))
  for (const wanted of tables)
    t.ok(
      found.some((rows) => wanted.test?.(rows) ?? rows === wanted),
      String(wanted),
    )
  return whole
}

const MIDDLE_ALIGNED =
  /^Measure,Description,Cost;M1,Support [\w ]+ area,120;M2,Training,45;M3,[\w ]+,300;M4,Advice,$/

t.test('awkward tables keep each value in its row and column', async (t) => {
  const whole = await hasTables(t, 'awkward-tables-by-chromium', [
    MIDDLE_ALIGNED,
    /^Item,2023,2022;Cash [\w ]+,120,\(95\);/,
    'Part,Detail;Pump,(the table below);Valve,None;Seal,',
    /;2,12<br>14,Bob$/,
    /^Date,Details,Paid out,Paid in,Balance;01\.03\.2024,Opening balance,,,/,
    'Year,Rate;2024,;2023,;2022,4;2021,;2020,',
    'Site,In,Out;Lyon,,14;Graz,3,;Cork,5,6',
    'Zed,,77',
    /^Description,Qty,Unit price,Discount,Total;Annual licence,1,450\.00,,450\.00/,
    /^Clause,Old wording,New wording;4\.1,.*;4\.2,,Either party/,
    'Team,Won;A,3;B,1;C,0',
    'Day,Early,Late;mon,ann,;tue,,bob;wed,cy,dee',
    'Test,Result,Flag,Range;Sodium,139,,135-145;Potassium,,H,3.5-5;Urea,4,,',
  ])
  t.match(whole, 'before the end\nof the next financial year', 'what follows two columns is in neither')
})

t.test('cells that are set as close as words are parted', (t) =>
  hasTables(t, 'tight-tables-by-libreoffice', [
    /;Umsatzerlöse,1 234 567,8,100,0,1 100 200,1,100,0;Materialaufwand,– 456 789,0,– 37,0,,;/,
    MIDDLE_ALIGNED,
    'Item,Received,Shipped;Hinges,,275',
    /^Feature,Basic,Pro,Enterprise;SSO,,,✓;/,
  ]),
)

t.test('the rest of a ruled table from the page before keeps its empty column', async (t) => {
  const rows = [
    ['Hinges', '', '275'],
    ['Seals', '', '12'],
  ]
  t.strictSame(cellsIn(await textOf(table(rows))), rows)
})
