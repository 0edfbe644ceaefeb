// One file of each format. It needs no daemon, so CI also runs it on the Nodes that don't get the whole suite.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { DuckDBConnection } from '@duckdb/node-api'
import t from 'tap'
import { docx, pdf, pptx, textShape, zipOf } from '../support/documents.js'
import { redThenBlueBmp } from '../support/pictures.js'
import { readingBox, tarOf } from '../support/reading.js'
import { bodyPart, codeCell, mailOf, notebookOf } from '../support/rendered.js'
import { noise, sample } from '../support/session.js'

const { read, search, session, idOf, dir } = await readingBox(t)
const WORDS = 'Quarterly report'

t.test('each format with text gives it', async (t) => {
  for (const [format, file] of [
    ['text', WORDS],
    ['pdf', pdf([WORDS])],
    ['pdf', pdf([...Array(200).fill('Long enough for more than one thread'), WORDS])],
    ['docx', await docx([WORDS])],
    ['pptx', await pptx([{ shapes: textShape(WORDS) }])],
    ['xlsx', sample('sales.xlsx')],
    ['zip', await zipOf({ 'a.txt': WORDS })],
    ['tar', await tarOf({ 'a.txt': WORDS })],
    ['gzip', gzipSync(WORDS)],
    ['zstd', sample('packed/report.zst')],
    ['xz', sample('packed/report.xz')],
    ['bzip2', sample('packed/report.bz2')],
  ]) {
    t.has(await search(file, WORDS), { format, matches: 1 }, format)
  }
})

t.test('each format with a rendered form gives it', async (t) => {
  for (const [format, file] of [
    ['notebook', notebookOf(codeCell(WORDS))],
    ['mail', mailOf([bodyPart(WORDS)])],
    ['html', `<html><p>${WORDS}`],
  ]) {
    t.match(await read(file, { rendered: true }), { format, text: WORDS }, format)
  }
})

t.test('each format with a picture gives it', async (t) => {
  const files = { heic: sample('red.heic'), bmp: redThenBlueBmp(24), pdf: pdf([WORDS]) }
  for (const format of ['png', 'jpeg', 'gif', 'webp', 'tiff', 'avif'])
    files[format] = await (await noise(16, 16)).toFormat(format).toBuffer()
  for (const [format, file] of Object.entries(files))
    t.has(await read(file, { picture: true }), { view: 'image', format }, format)
})

// SQLite is left to the whole suite, since its addon is built for one Node.
t.test('each format with a table answers a query', async (t) => {
  const [duckdb, path] = [await DuckDBConnection.create(), join(dir, 'a.parquet')]
  await duckdb.run(`COPY (SELECT 1 AS a, 7 AS b) TO '${path}'`)
  duckdb.closeSync()
  for (const file of ['a,b\n1,7\n', '[{"a": 1, "b": 7}]', readFileSync(path)]) {
    const { content } = await session.query(await idOf(file), { sql: 'SELECT b FROM t' })
    t.equal(content[1].text, 'b\n7\n')
  }
})
