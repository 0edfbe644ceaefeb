// Sheets say what they show, give their true values, and are converted only as far as they are read.
import t from 'tap'
import { numberFormat } from '../../dist/views/formats/office/numbers.js'
import { workbook } from '../support/documents.js'
import { drawing, unzipped, withParts, withRelated } from '../support/office.js'
import { flat, readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, session, idOf } = await readingBox(t)
const SHEET = 'xl/worksheets/sheet1.xml'
const linesOf = async (file, sheet = 'S') => (await read(await file, { sheet })).text.trimEnd().split('\n')
const row = (...cells) => `<row>${cells.join('')}</row>`
const withCalculation = (file, settings) =>
  withParts(file, { 'xl/workbook.xml': (xml) => xml.replace('</workbook>', `<calcPr ${settings}/>$&`) })
const withAfterRows = (file, more) =>
  withParts(file, { [SHEET]: (xml) => xml.replace('</worksheet>', `${more}$&`) })

t.test('a budget that XlsxWriter saved', async (t) => {
  const file = sample('budget-by-xlsxwriter.xlsx')
  t.strictSame((await read(file)).text.trimEnd().split('\n'), [
    '[sheet Plan]',
    'Budget 2026',
    'Item,Qty,Price,Cost,Secret',
    'Cable,4,12,=B3*C3,3,{=B3:B4*2}',
    'Plug,10,3,=B4*C4,4,{=B3:B4*2}',
    'Old,1,99,=B5*C5,5',
    '"=HYPERLINK(""https://e.org/a"",""doc"")",go,[mail](mailto:a@b.c)',
    'CO_2 and ~~no~~,✓,"1,235 [=1234567]",-350.0%',
    '"[notes]"',
    '[notes]',
    'Hidden rows: 5',
    'Hidden columns: E',
    'Comment on B3 by Ann: check [sheet X]',
    'Chart at A14: Quantities',
    '  Axis: pieces',
    '  Qty: Cable = 4; Plug = 10',
    'Text box at A10: In thousands of euros',
    'Text box at D10: Press',
    'Link from B6 to Hid!A1',
    'Header: DRAFT & co Page {PAGE}',
    ...['[sheet Hid]', 'x', '[notes]', 'This sheet is hidden.'],
    ...['[sheet Pic]', '[notes]', 'Chart:', '  Series: Cable = 12; Plug = 3'],
  ])
  const { reason } = await read(file, { sheet: 'Plan', lines: '3' })
  for (const told of [
    /never worked out/,
    /Hidden rows.*: 5\./,
    /has 1 comment/,
    /Merged.*A1:C1/,
    /1 conditional format/,
  ])
    t.match(reason, told)
})

t.test("no format changes a number's meaning", async (t) => {
  const cases = [
    ['#,##0.00;[Red]#,##0.00', -1234.5, '"-1,234.50"'],
    ['$0;[Red]$0', -5, '-$5'],
    ['0 "(kg)";0 "(kg)"', -5, '-5 (kg)'],
    ['[Blue][<0]0.0;0', -5, '-5.0'],
    ['0;(0)', -5, '(5)'],
    ['0 "DR";0 "CR"', -5, '5 CR'],
    ['0;0-', -5, '5-'],
    ['0;;0', -5, '-5'],
    ['-0;0', 5, '-5 [=5]'],
    ['0.0,,', 1_234_567, '1.2 [=1234567]'],
    ['0,,"M"', 1_234_567, '1M'],
    ['[<0]0.00', -5, '-5.00'],
    ['"(a) "0;[Red]"(a) "0', -4, '-(a) 4'],
    ['0;"-"', -5, '- [=-5]'],
    ['0, "kr"', 1_234_567, '1235 kr [=1234567]'],
    ['0, "TEUR"', 1_234_567, '1235 TEUR'],
    ['[h]:mm', -1.3, '-31:12'],
    ['[h]:mm;[Red][h]:mm', -1.5, '-36:00'],
    ['[mm]:ss', -0.01, '-14:24'],
    ['h:mm', -0.25, '-06:00'],
    ['mm:ss', -0.001, '-00:01:26'],
    ['d "days" h:mm', 3.5, '3 days 12:00'],
    [71, 45351, '2024-02-29'],
    [14, 45351.999999, '2024-03-01'],
  ]
  const rows = cases.map(([, value], at) => row(`<c s="${at + 1}"><v>${value}</v></c>`))
  const file = workbook({ S: rows.join('') }, { formats: cases.map(([format]) => format) })
  t.strictSame(
    await linesOf(file),
    cases.map(([, , shown]) => shown),
  )
})

t.test('a 0 that only holds the place of a value is never given', async (t) => {
  const shared = (formula = '') => `<c><f t="shared" si="0">${formula}</f><v>0</v></c>`
  const first = `LOG10(C1)+$C1+C$1+SUM(C:C 1:1)&amp;"C1"&amp;'Q1 C1'!Z1&amp;T[C1]`
  const file = workbook({
    S: row(shared(first)) + row('<c><f>1+1</f><v>2</v></c>', shared(), '<c><v>0</v></c>'),
  })
  const formulas = [
    `"=LOG10(C1)+$C1+C$1+SUM(C:C 1:1)&""C1""&'Q1 C1'!Z1&T[C1]"`,
    `2,"=LOG10(D2)+$C2+D$1+SUM(D:D 2:2)&""C1""&'Q1 C1'!AA2&T[C1]",0`,
  ]
  for (const settings of ['fullCalcOnLoad="true"', 'forceFullCalc="1"', 'calcId="0"'])
    t.strictSame(await linesOf(withCalculation(file, settings)), formulas, settings)
  t.strictSame(await linesOf(withAfterRows(file, '<sheetCalcPr fullCalcOnLoad="1"/>')), formulas)
  t.strictSame(
    await linesOf(withCalculation(file, 'calcId="191029"')),
    ['0', '2,0,0'],
    'a 0 that Excel worked out stays',
  )
  t.match((await read(await withCalculation(file, 'calcMode="manual"'))).reason, /may be out of date/)
})

t.test('coloured cells below the first row are counted, also when they are empty', async (t) => {
  const fonts = ['', '<color rgb="FFFF0000"/>', '<color theme="1"/>'].map(
    (colour) => `<font>${colour}</font>`,
  )
  const fills = ['', '<fgColor theme="5"/>', '<fgColor rgb="FFFFFFFF"/>'].map(
    (colour) => `<fill><patternFill>${colour}</patternFill></fill>`,
  )
  const looks = ['', 'fontId="1"', 'fillId="1"', 'fontId="2" fillId="2"'].map((ids) => `<xf ${ids}/>`)
  const styles = `<styleSheet><fonts>${fonts}</fonts><fills>${fills}</fills><cellXfs>${looks}</cellXfs></styleSheet>`
  const cells = row('<c s="1"><v>1</v></c><c s="1"/><c s="2"/><c s="3"><v>3</v></c>')
  const file = await withParts(workbook({ S: cells + cells }), { 'xl/styles.xml': styles })
  t.match((await read(file)).reason, /Not rendered in the text: 2 cell colours\.$/)
})

t.test('links, threads, check boxes and what is hidden', async (t) => {
  const text = (value) => `<c t="str"><v>${value}</v></c>`
  const rows =
    row(text('a'), text('b')) +
    `<row ht="0">${text('c')}</row><row hidden="true"><c t="str"><f>HYPERLINK("https://f.org","d")</f><v>d</v></c></row>`
  let file = withAfterRows(
    workbook({ S: rows + row('<c t="e" vm="1"><v>#VALUE!</v></c>') }),
    '<hyperlinks><hyperlink ref="A1:B1" r:id="a" location="top"/></hyperlinks>',
  )
  file = withRelated(file, 'xl/workbook.xml', {
    a: ['person', 'persons.xml', '<list><person id="1" displayName="Ann"/></list>'],
  })
  const group = `<grpSp>${drawing.shape('One')}${drawing.shape('Paid')}</grpSp>`
  file = await withRelated(file, SHEET, {
    a: ['hyperlink', 'https://e.org'],
    b: [
      'comments',
      'old.xml',
      '<comments><comment ref="A1"><text><t>For older programs</t></text></comment></comments>',
    ],
    c: [
      'threadedComment',
      'new.xml',
      '<list><threadedComment ref="A1" personId="1" done="1"><text>Why?</text></threadedComment><threadedComment ref="A1" parentId="1"><text>So.</text></threadedComment></list>',
    ],
    d: [
      'vmlDrawing',
      'form.vml',
      '<xml><v:shape><v:textbox><div>Paid<br></div></v:textbox><x:ClientData ObjectType="Checkbox"><x:Anchor>2, 0, 4, 0</x:Anchor><x:Checked>1</x:Checked></x:ClientData></v:shape></xml>',
    ],
    e: [
      'drawing',
      'drawing.xml',
      `<wsDr><anchor><from><col>1</col><row>0</row></from>${group}<pic><cNvPr descr="Logo"/></pic></anchor></wsDr>`,
    ],
  })
  t.strictSame(await linesOf(file), [
    '[a](https://e.org#top),[b](https://e.org#top)',
    'c',
    '[d](https://f.org)',
    '#OBJECT!',
    '[notes]',
    'Hidden rows: 2-3',
    'Comment on A1 by Ann (resolved): Why?',
    'Reply on A1: So.',
    'Text box at B1: One',
    'Picture at B1: Logo',
    'Check box at C5: [x] Paid',
  ])
  t.match(
    (await read(file)).reason,
    /Not rendered in the text: 1 picture or linked record in a cell.*, 1 picture\./,
  )
})

t.test("a cell can't forge a row or a heading", async (t) => {
  const file = workbook({
    S: [['[sheet X]'], [' [Page 3]'], ['[sheet a', 'b]'], ['a\u2028[notes]\x85b'], ['[draft]']],
  })
  t.strictSame(await linesOf(file), [
    '"[sheet X]"',
    '" [Page 3]"',
    '"[sheet a",b]',
    'a\\n[notes]\\nb',
    '[draft]',
  ])
})

t.test('XML is read however it is written', async (t) => {
  const plain =
    '<row r="1"><c r="A1"><v>1</v></c></row><row r="2"><c r="B2" t="str"><v>é &amp; &#x1F642;</v></c></row><row r="3"/><row r="4"><c r="A4" t="s"><v>99</v></c></row>'
  const file = await workbook(
    { S: plain },
    { strings: Array.from({ length: 200 }, (_, at) => `<t>&lt;${at}</t>`) },
  )
  for (const [name, change] of Object.entries({
    plainly: (xml) => xml,
    'in UTF-16': (xml) => Buffer.from(`\ufeff${xml}`, 'utf16le'),
    'in UTF-16, big end first, without a mark': (xml) => Buffer.from(xml, 'utf16le').swap16(),
    'with a prefix': (xml) => xml.replace(/<\/?(?=\w)/g, '$&x:'),
    'with other quotes, indented': (xml) => xml.replaceAll('"', "'").replaceAll('><', '>\n  <'),
    'with rows in a comment': (xml) =>
      xml.replace(/<\/(row|si)>/, '$&<!-- $&<row r="3"><c><v>7</v></c></row><si><t>7</t></si> -->'),
  })) {
    const changed = withParts(file, { [SHEET]: change, 'xl/sharedStrings.xml': change })
    t.strictSame(await linesOf(changed), ['1', ',é & 🙂', '', '<99'], name)
  }
  const strict = (xml) =>
    xml.replaceAll('schemas.openxmlformats.org/officeDocument/2006', 'purl.oclc.org/ooxml/officeDocument')
  const everyPart = Object.fromEntries(Object.keys(await unzipped(file)).map((path) => [path, strict]))
  t.equal((await linesOf(withParts(file, everyPart)))[3], '<99', 'as a Strict file')
})

t.test('a damaged sheet, table of strings or of styles costs only itself', async (t) => {
  const file = workbook(
    { Bad: '<row>', S: row('<c t="s"><v>0</v></c><c s="1"><v>0.5</v></c>') },
    { strings: ['<t>a</t>'], formats: [9] },
  )
  const whole = await read(await file)
  t.match(
    whole.text,
    /^\[sheet Bad\]\n\(This sheet could not be read\. It is damaged.*\n\[sheet S\]\na,50%\n$/,
  )
  t.match(whole.reason, /Sheet "Bad": This sheet could not be read/)
  t.match(await search(await file, '50%'), { matches: 1, unsearched: 1, reason: /could not be read/ })
  for (const [part, text, reason] of [
    ['sharedStrings', '#LOST!,50%\n', /table of texts could not be read/],
    ['styles', 'a,0.5\n', /missing: xl\/styles\.xml/],
  ]) {
    const damaged = await withParts(file, { [`xl/${part}.xml`]: (xml) => xml.slice(0, -3) })
    t.match(await read(damaged, { sheet: 'S' }), { text, reason })
  }
})

t.test('a query gets true values', async (t) => {
  const cells = (...values) => values.map((value, at) => `<c s="${at + 1}"><v>${value}</v></c>`).join('')
  const head = row(...['share', 'code', 'day', 'time', 'sum'].map((name) => `<c t="str"><v>${name}</v></c>`))
  const rows =
    head +
    row(cells(0.12345, 501, 45351.75, 0.375), '<c><f>1+1</f></c>') +
    row(cells(1, 2, 45352, 0.5), '<c><v>3</v></c>')
  const id = await idOf(await workbook({ S: rows }, { formats: ['0%', '00000', 14, 20] }))
  const { text } = flat((await session.query(id, { sql: 'select * from S limit 1' })).content)
  t.match(text, /^0\.12345,00501,2024-02-29[T ]18:00:00,09:00:00,$/m)
})

t.test(
  'the first rows of a large sheet need neither its end, nor all its strings, nor the next sheet',
  async (t) => {
    const ROWS = 40_000
    const rows = Array.from(
      { length: ROWS },
      (_, at) => `<row r="${at + 1}">${' '.repeat(80)}<c t="s"><v>${at}</v></c></row>`,
    ).join('')
    const strings = Array.from({ length: ROWS }, (_, at) => `<t>${`text ${at + 1}`.padEnd(70, '.')}</t>`)
    const sound = await workbook({ S: rows, Next: [['end']] }, { strings })
    const cut = (xml) => xml.slice(0, -3)
    const damaged = await withParts(sound, {
      [SHEET]: cut,
      'xl/sharedStrings.xml': cut,
      'xl/worksheets/sheet2.xml': cut,
    })
    t.match((await read(damaged, { sheet: 'S', lines: '2' })).text, /^2:text 2\.+\n$/)
    t.match(await read(damaged), { text: /^\[sheet S\]\ntext 1\./, next: Number, sheets: ['S', 'Next'] })
    t.notMatch((await read(damaged)).reason, /could not be read/)
    t.match((await read(damaged)).reason, /Only its start was looked at/)
    t.match(await read(damaged, { tail: 1 }), { view: 'summary', reason: /damaged/ })

    for (const line of [1024, 1025, 16_384, 16_385, ROWS])
      t.match((await read(sound, { sheet: 'S', lines: line })).text, `${line}:text ${line}.`)
    t.equal(
      (await read(sound, { lines: `${ROWS + 2}-` })).text,
      `${ROWS + 2}:[sheet Next]\n${ROWS + 3}:end\n`,
    )
    let text = ''
    for (let offset = 0; offset !== undefined;) {
      const page = await read(sound, { offset })
      text += page.text
      offset = page.next
    }
    const lines = strings.map((string) => string.slice(3, -4))
    t.ok(text === `[sheet S]\n${lines.join('\n')}\n[sheet Next]\nend\n`, 'its pages join up')
  },
)

t.test('what a sheet leaves in doubt is told, within bounds', async (t) => {
  const link = row('<c t="str"><f>HYPERLINK(B1,"go")</f><v>go</v></c>')
  const hiding = withParts(workbook({ S: link }), {
    [SHEET]: (xml) => xml.replace('<sheetData', '<cols><col min="2" max="99999" hidden="1"/></cols>$&'),
  })
  t.match(await read(await hiding), {
    text: /Hidden columns: B\WXFD\n/,
    reason: /1 link whose address a formula/,
  })
  const sums = Array.from({ length: 12 }, (_, n) => [`S${n}`, row('<c><f>1+1</f></c>')])
  t.match(
    (await read(await workbook(Object.fromEntries(sums)))).reason,
    /\d more of the sheets have such notes/,
  )
  // A large sheet is not looked through before its rows are read.
  const large = workbook({ S: row('<c><f>1+1</f><v>0</v></c>') + ' '.repeat(4 * 2 ** 20) })
  const doubted = await withAfterRows(large, '<sheetCalcPr fullCalcOnLoad="1"/>')
  t.match((await read(doubted)).reason, /a 0 may not be the true value/)
})

t.test('a number format remembers only 5,000 of the values that it has written', async (t) => {
  const { shown } = numberFormat('0.00', false)
  const { set } = Map.prototype
  let largest = 0
  Map.prototype.set = function (key, value) {
    largest = Math.max(largest, set.call(this, key, value).size)
    return this
  }
  try {
    for (let n = 0; n <= 5000; n++) shown(`${n}`)
  } finally {
    Map.prototype.set = set
  }
  t.equal(largest, 5000)
})
