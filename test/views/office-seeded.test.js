// Random tables come back cell for cell, and random damage to an Office file is never taken for a fault of ours.
import t from 'tap'
import { draws, LONG } from '../faults/support.js'
import { docx, pptx, workbook, zipOf } from '../support/documents.js'
import { drawing, escaped, unzipped, word } from '../support/office.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read } = await readingBox(t)
const ROUNDS = LONG ? 60 : 12
const PIECES = [
  '275',
  'Hinges',
  '東京',
  '|',
  '\\',
  '\\|',
  ',',
  '"',
  '---',
  '[page 3]',
  '[sheet X]',
  '[notes]',
  '<&>',
]

/** Its last cell has a text, so that it has as many rows and columns as were drawn. */
function randomTable(draw) {
  const [height, width] = [1 + draw(6), 1 + draw(6)]
  const text = () => Array.from({ length: 1 + draw(3) }, () => PIECES[draw(PIECES.length)]).join('')
  return Array.from({ length: height }, (_, row) =>
    Array.from({ length: width }, (_, column) =>
      draw(5) < 2 && row + column < height + width - 2 ? '' : text(),
    ),
  )
}

function fromMarkdown(text) {
  const unescaped = (cell) => cell.replace(/\\+\|/g, (run) => run.replace(/\\(.)/g, '$1'))
  const [head, , ...rest] = text.trimEnd().split('\n')
  return [head, ...rest].map((line) =>
    [...line.slice(1).matchAll(/ ((?:\\[\\|]|[^|])*?) \|/gy)].map(([, cell]) => unescaped(cell)),
  )
}

function fromCsv(text, width) {
  return text
    .slice(0, -1)
    .split('\n')
    .map((line) => {
      const fields = [...`${line},`.matchAll(/(?:"((?:""|[^"])*)"|([^",]*)),/gy)]
      return Array.from(
        { length: width },
        (_, at) => fields[at]?.[1]?.replaceAll('""', '"') ?? fields[at]?.[2] ?? '',
      )
    })
}

t.test('a table with random empty cells comes back', async (t) => {
  const draw = draws('office tables')
  for (let round = 0; round < ROUNDS; round++) {
    const rows = randomTable(draw)
    const stored = rows.map((row) => row.map(escaped))
    const [head, ...body] = stored.map((row) => row.map((text) => word.cell(text)))
    const inWord = await docx([word.table(['<w:trPr><w:tblHeader/></w:trPr>', ...head], ...body)])
    const onSlide = await pptx([{ shapes: drawing.table(stored) }])
    // A sheet stores no empty cell.
    const cell = (text, column, row) =>
      text && `<c r="${'ABCDEF'[column]}${row}" t="inlineStr"><is><t>${text}</t></is></c>`
    const inSheet = await workbook({
      S: stored
        .map(
          (row, at) =>
            `<row r="${at + 1}">${row.map((text, column) => cell(text, column, at + 1)).join('')}</row>`,
        )
        .join(''),
    })
    const csv = (await read(inSheet, { sheet: 'S' })).text
    t.strictSame(
      {
        docx: fromMarkdown((await read(inWord)).text),
        pptx: fromMarkdown((await read(onSlide)).text.replace('[page 1]\n', '')),
        xlsx: fromCsv(csv, rows[0].length),
        headings: csv.match(/^\[(notes|(page|sheet) .*)\]$/m),
      },
      { docx: rows, pptx: rows, xlsx: rows, headings: null },
    )
  }
})

const VALUES = [
  '',
  '0',
  '-1',
  '1.5',
  '99999999999',
  '1e400',
  'NaN',
  'constructor',
  '__proto__',
  '../../x',
  'A1:XFD1048576',
  '&#10;[page 77]&#10;',
]

/** Changes one of the places that `pattern` finds. */
function changeOne(xml, pattern, draw, change) {
  const found = [...xml.matchAll(pattern)]
  if (found.length === 0) return xml
  const { 0: text, index } = found[draw(found.length)]
  return xml.slice(0, index) + change(text) + xml.slice(index + text.length)
}

const ELEMENT = /<[^<>/?][^<>]*\/>|<([\w:]+)[^<>]*>[^<]*<\/\1>/g
const MUTATIONS = [
  (xml, draw) => changeOne(xml, /(?<= (?!xmlns)[\w:]+=")[^"]*/g, draw, () => VALUES[draw(VALUES.length)]),
  (xml, draw) => changeOne(xml, /(?<=>)[^<]+(?=<\/)/g, draw, () => VALUES[draw(VALUES.length)]),
  (xml, draw) => changeOne(xml, / (?!xmlns)[\w:]+="[^"]*"/g, draw, () => ''),
  (xml, draw) => changeOne(xml, ELEMENT, draw, (element) => element.repeat(2 * draw(2))),
]

for (const [name, main] of Object.entries({
  'contract-by-libreoffice.docx': /document\.xml$/,
  'word-runs.docx': /document\.xml$/,
  'budget-by-xlsxwriter.xlsx': /workbook\.xml/,
  'layouts-by-libreoffice.pptx': /presentation\.xml/,
})) {
  const parts = await unzipped(sample(name))
  const paths = Object.keys(parts).filter(
    (path) => /\.(xml|rels|vml)$/.test(path) && !/theme|docProps|Content_Types|Layout([3-9]|\d\d)/.test(path),
  )
  const zipWith = (changed) => zipOf({ ...parts, ...changed }, { compress: false })

  t.test(`${name} with random changes`, async (t) => {
    const draw = draws(name)
    for (let round = 0; round < ROUNDS; round++) {
      const path = paths[draw(paths.length)]
      let xml = String(parts[path])
      for (let count = 1 + draw(30); count > 0; count--) xml = MUTATIONS[draw(MUTATIONS.length)](xml, draw)
      const { text = '', reason = '' } = await read(await zipWith({ [path]: xml }))
      t.notMatch(
        `${text} ${reason}`,
        /Cannot read|is not (a function|iterable)|Invalid (array|count|time)|undefined|\[object|^\[page 77\]|crashes|takes more/m,
        path,
      )
    }
  })

  t.test(`${name} with a part cut off gives all of its text, or says so`, async (t) => {
    const draw = draws(`cut ${name}`)
    const whole = (await read(sample(name))).text
    for (const path of LONG ? paths : Array.from({ length: 8 }, () => paths[draw(paths.length)])) {
      const { view, text, reason } = await read(
        await zipWith({ [path]: parts[path].subarray(0, draw(parts[path].length - 9)) }),
      )
      if (!main.test(path)) t.equal(view, 'text', path)
      if (text !== whole) t.match(reason, /damaged/i, path)
    }
  })
}
