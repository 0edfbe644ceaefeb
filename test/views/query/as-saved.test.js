// Tables as people save them give the answer of a clean one, or say why not.
import t from 'tap'
import { workbook } from '../../support/documents.js'
import { withParts } from '../../support/office.js'
import { BY_REGION, csvOf, ORDER_COLUMNS, orders, queryBox, totalsByRegion } from '../../support/tables.js'

const { query } = await queryBox(t)

const HEADER = 'region,customer,amount\n'
const ROWS = 'North,Ann,1200.10\nNorth,Bo,0.20\nSouth,Cy,-30.05\nSouth,Di,7.00\n'
const CLEAN = HEADER + ROWS
const TOTALS = 'region,total\nNorth,1200.30\nSouth,-23.05\n'
const withAmounts = (...amounts) => HEADER + ROWS.replace(/[^,]*\n/g, () => `"${amounts.shift()}"\n`)
const RECORDS = ROWS.trim()
  .split('\n')
  .map((line) => line.split(','))
  .map(([region, customer, amount]) => ({ region, customer, amount: Number(amount) }))
const LINES = RECORDS.map((record) => `${JSON.stringify(record)}\n`).join('')
const CELLS = [Object.keys(RECORDS[0]), ...RECORDS.map(Object.values)]
const byColumn = (form) =>
  Object.fromEntries(CELLS[0].map((name) => [name, form(RECORDS.map((row) => row[name]))]))

/** Each case is a file, what its reason must say, and options. Without a pattern there must be no reason. */
async function checkTotals(t, cases) {
  for (const [what, [data, reason, options]] of Object.entries(cases)) {
    const result = await query(await data, BY_REGION, options)
    t.equal(result.text, TOTALS, what)
    if (reason) t.match(result.reason, reason, what)
    else t.equal(result.reason, undefined, what)
  }
}

t.test('a CSV gives the same totals however it is saved', (t) =>
  checkTotals(t, {
    clean: [CLEAN],
    'mixed line ends, empty rows': [`${HEADER}\r\n,,\r${ROWS.replace('\n', '\r\n  \n')}`],
    'spaces and quotes': [
      `"region", "customer" , amount \n${ROWS.replace('North,Ann', ' North , "A, ""n""\nn"')}`,
    ],
    'UTF-16 with tabs': [Buffer.from(`\ufeff${CLEAN.replaceAll(',', '\t')}`, 'utf16le'), /tabs/],
    'a named encoding': [
      Buffer.from(CLEAN.replace('Ann', 'Zoë'), 'latin1'),
      undefined,
      { encoding: 'latin1' },
    ],
    'decimal commas': [
      `sep=;\n${CLEAN.replaceAll(',', ';').replaceAll('.', ',')}`,
      /"1200,10" is read as 1200.1/,
    ],
    accounting: [withAmounts('$1,200.10', '0.20', '($30.05)', '$7'), /"\$1,200.10" is read as 1200.1/],
    'euros behind': [withAmounts('1.200,10 €', ',20 €', '−30,05 €', '7 €'), /is read as/],
    percentages: [withAmounts('120010%', '20%', '-3005 %', '700%'), /"120010%" is read as 1200.1/],
    exponents: [withAmounts('1.2001E+03', '2e-1', '-3.005e1', '7')],
    'a title and details': [
      `Sales 2026\nRows:,4\nBy:,Eve\n\n${CLEAN}`,
      /above the table: line 1 "Sales 2026"/,
    ],
    comments: [`# Exported today\n# by hand\n\n${CLEAN}`, /above the table: line 1/],
    'groups and units': [`Who,,What\n${HEADER},,EUR\n${ROWS}`, /units or repeated headers: line 3/],
    'a total': [`${CLEAN}Total,,1177.25\nAverage,,294.31\n`, /totals: line 6 "Total, 1177.25", line 7/],
    'a total without a label': [`${CLEAN},,1177.25\n`, /totals: line 6/],
    subtotals: [
      CLEAN.replace('South,Cy', 'North Total,,1200.30\nSouth,Cy') +
        'South Total,,-23.05\nGrand Total,,1177.25\n',
      /totals: line 4 .*, line 7 .*, line 8/,
    ],
    footnotes: [
      `${CLEAN}\n* Before tax,,\nSource: the ledger\n`,
      /footnotes: line 7 "\* Before tax", line 8/,
    ],
    'two exports in one': [CLEAN.replace('South,Cy', `${HEADER}South,Cy`), /repeated headers: line 4/],
    'another table below': [`${CLEAN}\nregion,head,staff\nNorth,Eve,12\n`, /another table.*line 7/],
    'a Markdown table': [
      CLEAN.replace('\n', '\n---,---,--:\n').replace(/.+/g, '|$&|').replaceAll(',', ' | '),
      /line 2/,
    ],
    'no value': [`${CLEAN}South,Ed,n/a\n`, /amount is NULL .* line 6 "n\/a"/],
    'a short row': [`${CLEAN}South,Ed\n`, /Fewer fields .* line 6/],
    'a long row': [CLEAN.replace('7.00', '7.00,late'), /More values .* line 5/],
    'a stray quote': [CLEAN.replace('Bo', '"B"o'), /stray quote .* line 3/],
    'many short rows': [CLEAN + 'South,Ed\n'.repeat(5), /Fewer fields .* line 8 and 2 more/],
    'a firm called Total': [CLEAN.replace('Bo', 'Total'), /Kept, but may be totals.*line 3/],
    'a firm that begins so': [CLEAN.replace('Bo', 'Total Wine')],
  }),
)

t.test('so does JSON', (t) =>
  checkTotals(t, {
    lines: [LINES],
    'a list': [JSON.stringify(RECORDS, null, 2)],
    'a list with a record on each line': [`[${LINES.trim().replaceAll('\n', ',\n')}]`],
    'as jq prints': [RECORDS.map((record) => JSON.stringify(record, null, 2)).join('\n')],
    'with comments': [`// sales\n[${LINES.replaceAll('\n', ',\n')}]`, undefined, { name: 'sales.json' }],
    wrapped: [JSON.stringify({ errors: [{ code: 1 }], data: { sales: RECORDS } }), /list at "data.sales"/],
    'by key': [JSON.stringify({ ...RECORDS }), /keys is a row/],
    'lists of values': [JSON.stringify(CELLS), undefined, { name: 'cells.json' }],
    'numbers in quotes': [LINES.replace('0.2', '"0.2"'), /digits in quotes/],
    'NaN from Python': [`${LINES}{"region": "South", "amount": NaN}\n`, /NULL .* line 5 "NaN"/],
    'lists by column': [JSON.stringify(byColumn((values) => values)), /by columns/, { name: 'a.json' }],
    'as pandas saves it': [JSON.stringify(byColumn((values) => ({ ...values }))), /by columns/],
    'names and data': [JSON.stringify({ columns: CELLS[0], data: CELLS.slice(1) }), /by columns/],
    'in another encoding': [Buffer.from(JSON.stringify({ Süd: RECORDS }), 'latin1'), /Give encoding/],
    'cut off': [`${LINES}{"region": "South", "amo`, /not JSON: line 5/],
  }),
)

t.test('so does a workbook', async (t) => {
  const notes = [['About'], ['Author', 'Eve'], ['Status', 'Draft']]
  const text = (value) => `<c t="inlineStr"><is><t>${value}</t></is></c>`
  const row = (region, amount, attributes = '') =>
    `<row ${attributes}>${region ? text(region) : '<c/>'}${text('Ann')}${amount}</row>`
  const number = (value) => `<c s="1"><v>${value}</v></c>`
  const header = `<row>${CELLS[0].map(text).join('')}</row>`
  const north = row('North', number(1200.1)) + row('North', number(0.20000000000000004), 'hidden="1"')
  const south = row('South', number(-30.05)) + row('South', number(7))
  const sheet = (data, after) => ({
    'xl/worksheets/sheet1.xml': `<worksheet><sheetData>${data}</sheetData>${after}</worksheet>`,
  })
  const merged = sheet(
    header + north + row('South', number(-30.05)) + row('', number(7)),
    '<mergeCells><mergeCell ref="A4:A5"/></mergeCells>',
  )
  await checkTotals(t, {
    'after a cover': [workbook({ Cover: notes, Empty: [], 'Q1 sales': CELLS }), /t is the sheet "Q1 sales"/],
    'numbers as text': [workbook({ S: CELLS.with(1, ['North', 'Ann', '1,200.10']) }), /is read as 1200.1/],
    'rounded by its format, with a hidden row': [
      workbook({ S: header + north + south }, { formats: ['0'] }),
      /1 row that/,
    ],
    'a formula without a value': [
      workbook({ S: header + north + south + row('South', '<c><f>C2*2</f></c>') }),
      /NULL where a formula has no true value: row 6 "=C2\*2"/,
    ],
    'hidden, beside one that is too wide': [
      withParts(workbook({ S: CELLS, Wide: [Array(2001).fill(1)] }), {
        'xl/workbook.xml': (xml) => xml.replace('<sheet ', '$&state="hidden" '),
      }),
      /sheet Wide is no table here.*2000 columns.*sheet is hidden/,
    ],
    'a merged label': [workbook({ S: [] }, { parts: merged }), /t is/],
  })
  const two = await workbook({
    Sales: CELLS,
    'Bo"s heads': [
      ['region', 'staff'],
      ['North', 3],
    ],
  })
  const joined = await query(
    two,
    'SELECT sum(amount) / max(staff) AS n FROM sales JOIN "Bo""s heads" USING (region)',
  )
  t.match(joined.text, /^n\n400\.(1|0999)/)
})

t.test("a column's type rounds nothing, and what is in doubt stays text", async (t) => {
  const cases = [
    [['00501', '10001'], 'VARCHAR', /keeps its zeros/],
    [['+4930123456', '+4930123457'], 'VARCHAR'],
    [['1.23457E+15', '1'], 'BIGINT', /is read as/, ['1234570000000000', '1']],
    [['1e-200', '0.5'], 'DOUBLE'],
    [['9007199254740993', '1'], 'BIGINT'],
    [['123456789012345678901234567890', '1'], 'DECIMAL(38,0)'],
    [['0.1234567890123456789012', '0.1000000000000000000001'], 'DECIMAL(38,22)'],
    [['9'.repeat(40), '1'], 'VARCHAR', /more digits/],
    [['0.30000000000000004', '1.5'], 'DOUBLE'],
    [['12,34,567', "1'000"], 'BIGINT', /is read as/, ['1234567', '1000']],
    [['0.125', '1.500'], 'DECIMAL(18,3)'],
    [['1.200', '3.400'], 'DECIMAL(18,1)', /read as 1.2, which is wrong if/, ['1.2', '3.4']],
    [['1.200', '950'], 'VARCHAR', /may mark thousands or decimals/],
    [['1,200', '3,400'], 'VARCHAR', /may mark thousands or decimals/],
    [['1.5', '2,5'], 'VARCHAR', /mixes decimal points and commas/],
    [['$5', '€5'], 'VARCHAR', /units differ/],
    [['5%', '5'], 'VARCHAR', /units differ/],
    [['5', '6', 'about 7'], 'VARCHAR', /"about 7" in line 4/],
    [['TBD', '6', '7'], 'VARCHAR', /"TBD" in line 2/],
    [['NA', 'ZA'], 'VARCHAR'],
    [['North', 'north'], 'VARCHAR', /differ only in case/],
    [['North', '<b>North</b>'], 'VARCHAR', /differ only in/],
    [['03/04/2026', '05/06/2026'], 'VARCHAR', /day or the month/],
    [['03/04/2026', '13/04/2026'], 'DATE', /is read as/, ['2026-04-03', '2026-04-13']],
    [['1/5/26', '12/31/25'], 'VARCHAR', /no century/],
    [['13/04/2026', '04/13/2026'], 'VARCHAR', /mixes day-first/],
    [['2026-02-28', '2026-02-30'], 'VARCHAR', /"2026-02-30" in line 3/],
    [
      ['4 Mar 2026', 'March 5, 2026 1:05 PM'],
      'TIMESTAMP',
      undefined,
      ['2026-03-04 00:00:00', '2026-03-05 13:05:00'],
    ],
    [['2026-03-04T23:30:00-02:00'], 'TIMESTAMP WITH TIME ZONE', /UTC/, ['2026-03-05 01:30:00+00']],
    [['2026-03-04 10:00', '2026-03-04T11:00:00Z'], 'VARCHAR', /only some of its times/],
    [['TRUE', 'false'], 'BOOLEAN', undefined, ['true', 'false']],
  ]
  // Each case is a column of one file.
  const names = cases.map((_, index) => `v${index}x`)
  const rows = [0, 1, 2].map((row) => [`row ${row}`, ...cases.map(([values]) => `"${values[row] ?? ''}"`)])
  const lists = names.map(
    (name) => `SELECT typeof(any_value(${name})) || ' ' || string_agg(${name}, ' | ') FROM t`,
  )
  const result = await query(csvOf([['label', ...names], ...rows]), lists.join(' UNION ALL '))
  const lines = result.text.replaceAll('"', '').split('\n').slice(1)
  const notes = result.reason.split(/(?<=\.) (?=(?:In |Times in )?v\d+x)/)
  for (const [index, [values, type, reason = /^$/, shown = values]] of cases.entries()) {
    t.equal(lines[index], `${type} ${shown.join(' | ')}`, values.join(' '))
    t.match(notes.filter((note) => note.includes(names[index])).join(' '), reason)
  }
  const kept = await query('version,zip,n\n1.10,="00501",1\n1.1,="00502",2\n', 'SELECT version, zip FROM t')
  t.equal(kept.text, 'version,zip\n1.10,00501\n1.1,00502\n')
  t.equal((await query('{"n":1e400}', 'FROM t')).text, 'n\n1e400\n')
  t.match((await query('n;v\n1;1.200\n2;3\n', 'FROM t')).reason, /v stays text: in "1.200"/)
})

t.test('headers that are missing, empty, repeated or in two rows', async (t) => {
  const cases = [
    [ROWS, 'column1,column2,column3', 4, /No header/],
    [`,a,A\n${ROWS}`, 'column1,a,A_2', 4, /called column1, A_2/],
    ['region,2025,2026\nNorth,5,6\nSouth,7,8\n', 'region,2025,2026', 2],
    ['region,2026\nNorth,5\nSouth,7\n', 'region,2026', 2, /header is taken/],
    [
      'region,Plan,,Actual,\n,Q1,Q2,Q1,Q2\nNorth,1,2,3,4\nSouth,5,6,7,8\n',
      'region,Plan Q1,Plan Q2,Actual Q1,Actual Q2',
      2,
      /join lines 1 and 2/,
    ],
    ['name,city\nAnn,Oslo\nBo,\n', 'name,city', 2, /header is taken to be line 1/],
    ['name,amount\nAnn,TBD\nBo,5\nCy,6\n', 'name,amount', 3],
    ['amount\n1,5\n2,25\n', 'amount', 2],
    ['date,n\n46000,1\n46001,2\n', 'date,n', 2, /date may count days/],
    [HEADER, HEADER.trim(), 0],
  ]
  for (const [csv, header, rows, reason = /^/] of cases) {
    const result = await query(csv, 'FROM t')
    t.strictSame([result.text.split('\n')[0], result.rows], [header, rows])
    t.match(result.reason ?? '', reason)
  }
})

t.test('rows that may mislead a sum are kept, and told of', async (t) => {
  for (const [csv, rows, reason] of [
    [`${HEADER}All,Everyone,1177.25\n${ROWS}`, 5, /may be totals.*line 2/],
    [CLEAN.replace('North,Bo', ',Bo'), 4, /region is NULL where it may stand for the label above: line 3/],
    [CLEAN.replace('-30.05', 'pending').replaceAll('\n', '\n\n'), 4, /"pending" in line 7/],
  ])
    t.match(await query(csv, 'FROM t'), { rows, reason })
})

t.test('nested JSON has exact types', async (t) => {
  const lines =
    '{"id":12345678901234567891,"user":{"id":9007199254740993,"__proto__":1},"items":[{"price":0.1},{"price":0.2}],"any":1}\n' +
    '{"id":2,"user":{"name":"Bo"},"items":[],"any":{"a":1},"note":""}\n'
  t.equal(
    (
      await query(
        lines,
        'SELECT id, "user".id AS u, list_sum([i.price FOR i IN items]) AS s, "any", note FROM t',
      )
    ).text,
    'id,u,s,any,note\n12345678901234567891,9007199254740993,0.3,1,\n2,,,"{""a"":1}",""\n',
  )
})

t.test('what is too deep, too wide or too alike for a STRUCT stays JSON', async (t) => {
  const record = {
    deep: JSON.parse(`${'['.repeat(20)}1${']'.repeat(20)}`),
    wide: Object.fromEntries(Array.from({ length: 201 }, (_, n) => [`k${n}`, n])),
    alike: { a: 1, A: 2 },
  }
  t.match((await query(JSON.stringify([record]))).text, /deep JSON(\[\]){13}, wide JSON, alike JSON\n/)
})

t.test('a file that gives only one column, or only some of its lists, says so', async (t) => {
  t.match((await query('name\nAnn\n', 'FROM t', { name: 'a.csv' })).reason, /It has one column/)
  const lists = Array.from({ length: 11 }, (_, n) => [`list${n}`, [{ n }]])
  t.match((await query(JSON.stringify(Object.fromEntries(lists)), 'FROM t')).reason, /longest 10 of 11 lists/)
})

t.test('what is no table is refused with the cause', async (t) => {
  const cases = [
    ['', /empty/],
    ['Dear Bo\nAll is well\n', /no comma, semicolon, tab or bar/],
    [`${HEADER}North,"Ann,1\nSouth,Bo,2\n`, /quote in line 2 is never closed/],
    ['{"a":\n[1,\n2}', /not valid JSON: .* line 3/],
    [Buffer.from(CLEAN, 'utf16le'), /utf-16le/],
    [await workbook({ S: [] }), /sheets are empty/],
    ['a,'.repeat(3000), /more than 2000 columns/],
  ]
  for (const [data, reason] of cases) t.match(await query(data, 'FROM t'), { view: 'summary', reason })
  t.match((await query('[{}]', 'FROM t', { name: 'a.json' })).reason, /no record with a key/)
  const latin = Buffer.from(CLEAN + ROWS.repeat(500) + 'Süd,Ed,1\n', 'latin1')
  t.match((await query(latin, BY_REGION)).reason, /Give encoding/)
})

t.test('a large CSV is held to the same rules in its last row as in its first', async (t) => {
  const rows = [...orders(2500)].map((row) => row.with(4, 'long '.repeat(80).trim()))
  const clean = csvOf([[...ORDER_COLUMNS, 'rebate'], ...rows.map((row) => [...row, ''])])
  t.ok(clean.length > 1024 ** 2, 'it is large enough for the short cut')
  t.has(await query(clean, BY_REGION), { text: totalsByRegion(rows), reason: undefined })
  const [units, sum] = [5, 6].map((at) =>
    rows.reduce((sum, row) => sum + row[at], 0).toFixed(at === 5 ? 0 : 2),
  )
  const last = 'SELECT order_id, region, amount, rebate + 1 AS r FROM t OFFSET 2500'
  const cases = [
    ['0,2026-01-01,North,A,B,1,0.125,', '0,North,0.125'],
    ['007,2026-01-01,North,A,B,1,2,', '007,North,2.00'],
    ['0,2026-01-01, North,A,B,1,2,', '0,North,2.00'],
    ['0,2026-01-01,North,A,B,1,2,5', '0,North,2.00,6'],
    [',,Total,,,1,2,', undefined, /Left out as totals: line 2502/],
    [',,,,,,,', undefined],
    [`0,2026-01-01,All,A,B,${units},${sum},`, `0,All,${sum}`, /may be totals.*line 2502/],
    ['0,2026-01-01,North,A,B,1,2,,9', '0,North,2.00', /More values/],
  ]
  for (const [line, row, reason = /^/] of cases) {
    const result = await query(
      `${clean}${line}\n`,
      row?.endsWith(',6') ? last : last.replace(', rebate + 1 AS r', ''),
    )
    t.equal(result.text.split('\n')[1], row ?? '', line)
    t.match(result.reason ?? '', reason)
  }
})
