import t from 'tap'
import { workbook } from '../support/documents.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search } = await readingBox(t)
const sheetText = async (rows, options) =>
  (await read(await workbook({ S: rows }, options), { sheet: 'S' })).text

/** How each `[format, number]` is shown. */
async function shown(cases, properties) {
  const rows = cases.map(([, number], index) => `<row><c s="${index + 1}"><v>${number}</v></c></row>`)
  const text = await sheetText(rows.join(''), { formats: cases.map(([format]) => format), properties })
  return text.split('\n').slice(0, -1)
}

t.test('a workbook that LibreOffice saved has row N on line N', async (t) => {
  const { format, sheets, text } = await read(sample('sales.xlsx'))
  t.strictSame([format, sheets], ['xlsx', ['Q1 sales', 'Notes']])
  t.strictSame(text.split('\n'), [
    '[sheet Q1 sales]',
    'Quarterly report',
    '',
    'Day,Place,Amount,Share',
    '2024-02-29,"Nîmes, ""old town""",0.2,12.5%',
    '2024-03-01,東京 🙂\\nsecond line,0.1,87.5%',
    '',
    '',
    ',Total,0.3,#DIV/0!',
    '[sheet Notes]',
    '',
    ',,4006381333931',
    '',
  ])
})

t.test('numbers are as Excel shows them, and dates are in ISO form', async (t) => {
  const cases = [
    [0, '0.30000000000000004', '0.3'],
    [0, '1.5E-3', '0.0015'],
    [4, 1234.5, '"1,234.50"'],
    [10, 0.0725, '7.25%'],
    ['00000', 501, '00501'],
    ['0.00 "days"', 2, '2.00 days'],
    ['[$€-407] 0.00;[Red]-0.00', 12, '€ 12.00'],
    ['[$-407]0.0', 12, '12.0'],
    ['mmmm', 45351, '2024-02-29'],
    [45, 0.0007, '00:01:00'],
    [';;;', 7, '7'],
    ['@', 42, '42'],
    ['0.0 "unclosed', 3, '3'],
    [14, 45351, '2024-02-29'],
    [31, 45351, '2024-02-29'],
    ['[$-F800]dddd, mmmm dd, yyyy', 45351, '2024-02-29'],
    [22, 45351.75, '2024-02-29T18:00'],
    ['dd.mm.yy hh:mm:ss', 45351.60422453703, '2024-02-29T14:30:05'],
    [18, 0.875, '21:00'],
    [47, 0.000713, '00:01:01.6'],
    [46, 1.25, '30:00:00'],
  ]
  t.strictSame(
    await shown(cases),
    cases.map(([, , expected]) => expected),
  )
  t.strictSame(
    await shown(
      [
        [14, 43889],
        [46, 1.25],
      ],
      'date1904="1"',
    ),
    ['2024-02-29', '30:00:00'],
  )
})

t.test('every kind of cell gives its value', async (t) => {
  const cells = [
    ['<c t="s"><v>0</v></c>', 'bold and plain'],
    ['<c t="s"><v>1</v></c>', '東京'],
    ['<c t="inlineStr"><is><t>&#128578; a_x000D_&#10;b _x005F_x0041_</t></is></c>', '🙂 a\\nb _x0041_'],
    ['<c t="b"><v>1</v></c>', 'TRUE'],
    ['<c t="d"><v>2024-02-29T00:00:00Z</v></c>', '2024-02-29'],
    ['<c t="str"><f>A1&amp;"!"</f><v>stored</v></c>', 'stored'],
    ['<c t="str"><f>""</f><v></v></c>', ''],
    ['<c><f>SUM(A1:A2)</f><v/></c>', '=SUM(A1:A2)'],
    ['<c r="AB9"><v>1</v></c><c><v>2</v></c><c r="AZ9" s="0"/>', `${','.repeat(27)}1,2`],
  ]
  const strings = ['<r><t>bold</t></r><r><t> and plain</t></r>', '<t>東京</t><rPh><t>トウキョウ</t></rPh>']
  const text = await sheetText(cells.map(([cell]) => `<row>${cell}</row>`).join(''), { strings })
  t.strictSame(
    text.split('\n').slice(0, -1),
    cells.map(([, value]) => value),
  )
})

t.test('a sheet that claims a million rows costs only what it holds', async (t) => {
  const sheet =
    '<x:worksheet xmlns:x="main"><x:dimension ref="A1:XFD1048576"/><x:sheetData>' +
    '<x:row r="1"><x:c><x:v>1</x:v></x:c></x:row><x:row r="1048576"><x:c r="XFD1048576" s="0"/></x:row>' +
    '</x:sheetData></x:worksheet>'
  t.equal(await sheetText([], { parts: { 'xl/worksheets/sheet1.xml': sheet } }), '1\n')
  const stray = await workbook({ S: '<row r="1048576"><c r="B1048576"><v>77</v></c></row>' })
  t.match((await search(stray, '77', { context: 0 })).text, /^1048576:,77$/m)
})

t.test('a workbook that cannot be read is a summary that names the cause', async (t) => {
  const row = (number, cell = '<c><v>1</v></c>') => `<row r="${number}">${cell}</row>`
  const declaring = async (field, value) => {
    const file = await workbook({ S: [[1]] })
    file.writeUInt32LE(value, file.lastIndexOf('PK\x01\x02') + field)
    return file
  }
  const [CHECKSUM, SIZE] = [16, 24]
  const lacking = { 'xl/_rels/workbook.xml.rels': '<Relationships/>' }
  for (const [data, reason] of [
    [sample('password.xlsx'), /needs a password/],
    [Buffer.concat([sample('password.xlsx').subarray(0, 8), Buffer.alloc(1000)]), /older Office format/],
    [sample('sales.xlsx').subarray(0, 4000), /cut off/],
    [await workbook({ S: row(2_000_000_000) }), /claims more than the 1048576 rows/],
    [await workbook({ S: row(1, '<c r="ZZZZZZ1"/>') }), /claims a column/],
    [await workbook({ S: row(2) + row(1) }), /out of order/],
    [await workbook({ S: row(1, '<c t="s"><v>5</v></c>') }), /a text that the workbook lacks/],
    [await workbook({ S: [[1]] }, { parts: lacking }), /parts is missing/],
    [await declaring(CHECKSUM, 1), /checksum/],
    [await declaring(SIZE, 2 ** 31), /more than 1 GiB/],
    [await declaring(SIZE, 10), /damaged.*too many bytes/],
  ]) {
    t.match(await read(data), { view: 'summary', reason })
  }
})

t.test('a read that goes on by offset is warned of the sheets that it shows', async (t) => {
  const file = await workbook({ Plain: [['one'], ['two']], Sums: '<row><c><f>1+1</f></c></row>' })
  t.notMatch((await read(file, { offset: 14, length: 4 })).reason, /never worked out/)
  t.match(await read(file, { offset: 22 }), { text: /=1\+1/, reason: /"Sums".*never worked out/ })
})
