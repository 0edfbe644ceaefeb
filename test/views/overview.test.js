// The overview of each kind of file, and that each of its entries reads on.
import { gzipSync } from 'node:zlib'
import Database from 'better-sqlite3'
import t from 'tap'
import { bufferBytes } from '../../dist/views/bytes.js'
import { Conversions } from '../../dist/views/cache/conversions.js'
import { FileInView } from '../../dist/views/file.js'
import { markdown } from '../../dist/views/formats/markdown-file.js'
import { patch } from '../../dist/views/formats/patch.js'
import { sourceCode } from '../../dist/views/formats/source-code.js'
import { docx, pdf, pdfOfObjects, pdfStream, SCAN, workbook, zipOf } from '../support/documents.js'
import { ciRun, FIRST_CAUSE, serviceLog, TOOLS } from '../support/logs.js'
import { flat, numberedLines } from '../support/reading.js'
import { har, junit, manualPages, screenshot } from '../support/reports.js'
import { sessionBox, sha256 } from '../support/session.js'

const { session, add, dir } = await sessionBox(t, { limits: { maxFiles: 1000 } })

async function overview(name, data, options) {
  const { id } = await add(name, await data)
  const read = async (request) =>
    flat((await session.read(id, { member: options?.member, ...request })).content)
  return { ...flat((await session.overview(id, options)).content), read }
}

/** A text as one format opens it, before a result's length has cut anything. */
function openAs(t, format, text) {
  const lease = new Conversions(dir, 'chat').lease(sha256(text), new AbortController().signal)
  t.teardown(() => lease.release())
  return format.open(new FileInView('file', bufferBytes(Buffer.from(text)), { lease, expandedBytes: 0 }))
}

/** Each entry `N:words` must have its words in line N. */
async function checkLines(t, { text, read }, request) {
  const entries = [...text.matchAll(/^(\d+):(?:#+ )?(.*?)(?:….*| \[×.*\])?$/gm)]
  const wrong = []
  for (const [entry, lines, words] of entries)
    if (!(await read({ lines, ...request })).text.includes(words.trim())) wrong.push(entry)
  t.same([entries.length > 0, wrong], [true, []], 'each entry reads on')
}

t.test("a failed run's log gives its causes, whatever the tool", async (t) => {
  for (const [name, tool] of Object.entries(TOOLS)) {
    const { log, causes } = ciRun(tool, { fails: true })
    const result = await overview('ci.log', log)
    t.same(
      causes.filter((cause) => !result.text.includes(cause)),
      [],
      name,
    )
    t.ok(Buffer.byteLength(result.text) <= 7000)
    if (name === 'jest') await checkLines(t, result)
  }
})

t.test('repeats are folded, times are left out, and a dull log takes little room', async (t) => {
  const line = (n) =>
    `2026-03-04 10:00:${10 + (n % 50)} ${n === 4000 ? 'leader changed to another zone' : `served order ${n}`}`
  const result = await overview('a.log', numberedLines(9000, line))
  t.match(
    result.text,
    /^\[9000 lines, timed 2026-03-04 10:00:11 to 2026-03-04 10:00:10\]\n1:served order 1 \[×8999 to 9000\]\n/,
  )
  t.match(
    result.text,
    /\n4000:leader changed to another zone\n[^]*\n9000:served order 9000\n\[commonest lines\]\n/,
  )
  t.ok(result.text.length < 400)
})

t.test(
  'lines that differ in a name are folded, and a restart in the log does not hide its first cause',
  async (t) => {
    const log = Buffer.concat([Buffer.from('worker exited with code 1\n'), ...serviceLog(4e6)])
    const { text } = await overview('service.log', log)
    t.match(text, /could not deliver to \w+@example.test: mailbox full \[×\d{3} to/)
    t.match(text, FIRST_CAUSE)
  },
)

t.test('a failure that differs from the routine only by its number is not folded into it', async (t) => {
  const line = (n) => `10.0.0.${n % 250} - - "GET /item/${n} HTTP/1.1" ${n === 2500 ? 502 : 200} ${n}`
  t.match((await overview('access.log', numberedLines(5000, line))).text, /^2500:.* 502 /m)
})

t.test('a log gives the same however it was saved', async (t) => {
  const { log } = ciRun(TOOLS.go, { fails: true })
  const { text } = await overview('ci.log', log)
  const forms = {
    'CR LF': log.replaceAll('\n', '\r\n'),
    CR: log.replaceAll('\n', '\r'),
    'UTF-16': Buffer.from(`\ufeff${log}`, 'utf16le'),
    'no last line feed': log.trimEnd(),
    gzip: gzipSync(log),
  }
  for (const [form, data] of Object.entries(forms)) t.equal((await overview('ci.log', data)).text, text, form)
  const latin = Buffer.from(`${log}ERROR: Größe\n`, 'latin1')
  t.match((await overview('ci.log', latin)).reason, 'give encoding')
  t.match((await overview('ci.log', latin, { encoding: 'windows-1252' })).text, 'ERROR: Größe')
})

t.test('JSON Lines that are a log are shown as one', async (t) => {
  const line = (n) =>
    JSON.stringify({ level: n === 900 ? 'error' : 'info', msg: n === 900 ? 'no quorum' : 'tick', n })
  t.match((await overview('app.jsonl', numberedLines(2000, line))).text, /^900:.*no quorum/m)
  for (const [name, key] of [
    ['app.log', 'state'],
    ['app', 'LogLevel'],
  ]) {
    const log = numberedLines(2000, (n) => line(n).replace('level', key).replace('msg', 'event'))
    t.match(await overview(name, log), { text: /^900:.*no quorum/m, reason: 'query_attachment' })
  }
})

t.test('a log is still one if it begins with a diff, XML, JSON or a comment', async (t) => {
  const log = numberedLines(2000, (n) => (n === 900 ? 'ERROR no quorum' : `10:00:00,123 served ${n}`))
  for (const start of [
    'diff -u a b\n--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n',
    '<?xml version="1.0"?><a/>\n',
    '{"a":1}\n',
    '# Run 5\n\n',
    '',
  ])
    t.match((await overview('ci.txt', start + log)).text, /^\d+:ERROR no quorum/m, start)
})

t.test('a table, Markdown and a script are known without their usual names', async (t) => {
  for (const [start, line, entry] of [
    ['item;"price; net"\n', (n) => `tea ${n};3,5`, /^\[Table t, 900 rows/],
    ['# Guide\n\n', (n) => (n === 9 ? '## Setup' : `Words and words ${n}`), /^11:## Setup$/m],
    ['#!/usr/bin/env python3\n', (n) => (n === 9 ? 'def main():' : `    step(${n})`), /^10:def main\(\):$/m],
  ])
    t.match((await overview('export', start + numberedLines(900, line))).text, entry)
})

t.test('a long line gives its start, and a failure that is far into it', async (t) => {
  const command = `cc ${'-Iinclude '.repeat(900)}`
  t.match((await overview('a.log', command)).text, /^1:cc -Iinclude/m)
  const log = `${filler}${command}error: no input\n${filler}`
  t.match((await overview('a.log', log)).text, /^201:cc -Iinclude.*error: no input$/m)
})

const lettersOf = (n) => n.toString(20).replace(/./g, (digit) => 'ghijklmnopqrstuvwxyz'[parseInt(digit, 20)])

t.test("a linter's fault comes with its file", async (t) => {
  const fault = (n) => (n === 90 ? "  2:13  error  'total' is not defined\n" : '')
  const file = (n) => `/home/shop/web/src/${lettersOf(n)}.js`
  const log = numberedLines(200, (n) => `\n${file(n)}\n  1:1  warning  no var\n${fault(n)}`)
  t.match(
    (await overview('ci.log', log, { length: 800 })).text,
    new RegExp(`${file(90)}.*\n.*'total' is not`),
  )
})

t.test('the errors of a step that passed give way to the lines of the one that failed', async (t) => {
  const words = (n) => [1, 2, 3].map((place) => lettersOf(place * 1000 + n)).join(' ')
  const log =
    `##[group]Run tests\n${numberedLines(300, (n) => `ERROR ${words(n)}`)}##[group]Run check\nFAIL totals\n` +
    `${numberedLines(6, (n) => `${words(500 + n)} detail`)}##[error]Process completed with exit code 1.\n`
  t.equal((await overview('ci.log', log, { length: 800 })).text.match(/detail/g).length, 6)
})

t.test(
  'a log whose lines are all unlike is not kept whole, and says that its counts are rough',
  async (t) => {
    const log = numberedLines(30_000, (n) => (n === 27_000 ? 'FATAL disk full' : `saw ${lettersOf(n)}x`))
    t.match(await overview('a.log', log), { text: '27000:FATAL disk full', reason: 'counts are rough' })
  },
)

if (process.env.LONG_TESTS)
  t.test('JSON and XML past 200 MiB are taken as text', async (t) => {
    for (const name of ['a.json.gz', 'a.xml.gz'])
      t.match(await overview(name, gzipSync(Buffer.alloc(201 * 2 ** 20, `${' '.repeat(99)}\n`))), {
        text: /^\[\d+ lines\]/,
        reason: /than 200 MiB, the limit for that.$/,
      })
  })

t.test('a text that fits comes whole, and nothing passes its length', async (t) => {
  t.match(await overview('a.txt', 'one\ntwo'), { text: 'one\ntwo', reason: 'whole text' })
  const files = {
    'ci.log': ciRun(TOOLS.cargo, { fails: true }).log,
    'one-line.txt': '東京'.repeat(60_000),
    'report.xml': `<testsuite>${'<testcase name="東"><failure/></testcase>\n'.repeat(600)}</testsuite>`,
    'a.md': numberedLines(600, (n) => `## Überschrift ${n}`),
    'a.zip': await zipOf(Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`f${n}/東`, '']))),
  }
  for (const [name, data] of Object.entries(files)) {
    for (const length of [1, 60, 900, undefined]) {
      const { text } = await overview(name, data, { length })
      t.ok(text.length > 0 && Buffer.byteLength(text) <= (length ?? 7000), `${name} in ${length}`)
    }
  }
  await t.rejects(overview('a.txt', 'a', { length: 0 }), { code: 'bad_request' })
})

const filler = numberedLines(200, (n) => `Sentence ${n} says nothing new about it.`)

t.test('Markdown gives its headings, and none from code or front matter', async (t) => {
  const text = `---\ntitle: x\n---\n# Guide\n${filler}\`\`\`sh\n# a comment\n\`\`\`\n\nSet-up\n------\n${filler}### Ports ###\n`
  const result = await overview('guide.md', text)
  t.match(result.text, /\[3 headings\]\n4:# Guide\n209:## Set-up\n411:### Ports\n$/)
  await checkLines(t, result)
})

t.test('Markdown gives the same however it was saved', async (t) => {
  const text = `# Größe\n${filler}## Maße\n`
  for (const [data, options] of [
    [Buffer.from(text, 'latin1'), { encoding: 'windows-1252' }],
    [text.replaceAll('\n', '\r')],
  ])
    t.match((await overview('a.md', data, options)).text, /\n1:# Größe\n2:Sentence 1 [^]*\n202:## Maße\n$/)
})

t.test('a bookmark that leads nowhere has no place', async (t) => {
  const file = pdfOfObjects([
    '<< /Type /Catalog /Pages 2 0 R /Outlines << /First 4 0 R >> >>',
    '<< /Type /Pages /Count 1 /Kids [3 0 R] >>',
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 6 0 R >>',
    '<< /Title (Annexes) /First 5 0 R >>',
    '<< /Title (Prices) /Dest [3 0 R /Fit] >>',
    pdfStream(`BT /F1 11 Tf 14 TL 54 750 Td ${"(Words and more words.) ' ".repeat(40)} ET`),
  ])
  t.match((await overview('a.pdf', file, { length: 300 })).text, /\n# Annexes\npage 1: ## Prices\n$/)
})

t.test('of too many headings the deepest are left out, and that is said', async (t) => {
  const text = numberedLines(2000, (n) => (n % 50 === 1 ? `# Chapter ${n}` : `## Section ${n}`))
  const result = await overview('book.md', text)
  t.equal(result.text.match(/Chapter/g).length, 40)
  t.match(result.reason, '1960 of the 2000 had no room')
})

t.test('past 5,000, the files of a patch and the declarations of code are only counted', async (t) => {
  for (const [format, line] of [
    [patch, (n) => `diff --git a/${n} b/${n}`],
    [sourceCode, (n) => `def f${n}():`],
  ]) {
    const { sections } = await (await openAs(t, format, numberedLines(5001, line))).survey()
    t.match(sections, [{ total: 5001, entries: { length: 5000 } }])
  }
})

t.test('a patch lists at most 5,000 commits', async (t) => {
  const mails = numberedLines(5001, (n) => `Subject: ${n}\ndiff --git a/a b/a`)
  const { sections } = await (await openAs(t, patch, mails)).survey()
  t.equal(sections.find(({ title }) => title === 'commits').entries.length, 5000)
})

t.test('Markdown has at most 100,000 headings', async (t) => {
  t.equal((await (await openAs(t, markdown, '# a\n'.repeat(100_001))).headings()).length, 100_000)
})

t.test('documents give their headings, their scans and their failed cells', async (t) => {
  const word = await overview('a.docx', docx(['# Scope', ...filler.split('\n'), '# Payment', 'Soon.']))
  t.match(word.text, /^\d+:# Payment$/m)
  await checkLines(t, word)

  const scanned = await overview('a.pdf', pdf(manualPages().slice(100, 140).with(2, SCAN)))
  t.match(scanned, { text: /^page 37: Replacing the seal$/m, reason: /scans: 3\b/ })

  const failed = { output_type: 'error', ename: 'KeyError', evalue: "'price'", traceback: [] }
  const cells = [
    { cell_type: 'markdown', source: `# Sales\n${filler}`, metadata: {} },
    { cell_type: 'code', source: 'total()', outputs: [failed], metadata: {} },
  ]
  const notebook = await overview('a.ipynb', JSON.stringify({ cells, metadata: {}, nbformat: 4 }))
  const [, lines] = /^(\d+):.*cell 2 failed: KeyError/m.exec(notebook.text)
  t.match(notebook.reason, 'rendered: true')
  t.match((await notebook.read({ lines: `${lines}-`, rendered: true })).text, 'KeyError')
})

t.test('tables give their rows, columns, types and first rows', async (t) => {
  const rows = [['region', 'amount'], ...Array.from({ length: 2000 }, (_, n) => [`north${n}`, n + 0.5])]
  const files = {
    'a.csv': rows.map((row) => `${row}\n`).join(''),
    'a.jsonl': rows
      .slice(1)
      .map(([region, amount]) => `${JSON.stringify({ region, amount })}\n`)
      .join(''),
    'a.xlsx': workbook({ Sales: rows }),
  }
  for (const [name, data] of Object.entries(files)) {
    const { text, reason } = await overview(name, data)
    t.match(text, /2,?000 rows[^]*region\W+VARCHAR[^]*north2,2.5/, name)
    t.match(reason, 'query_attachment')
    t.ok(text.length < 500)
  }
})

t.test('a table that is broken, or too wide to tell all of, says so', async (t) => {
  const broken = `region,amount\n${numberedLines(900, (n) => `north,${n}`)}south,"1\n`
  t.match((await overview('a.csv', broken + filler)).reason, /could not be read as a table.*never closed/)
  const names = Array.from({ length: 200 }, (_, n) => `amount${n}`)
  const wide = new Database(':memory:').exec(
    `create table t (${names.map((name) => `${name} real`)}); insert into t values (${names.map(() => "'x'")})`,
  )
  t.match(await overview('wide.db', wide.serialize()), { text: /…\]\nx,x,/, reason: 'A query says more' })
})

t.test('a database gives its tables, though it has no text', async (t) => {
  const database = new Database(':memory:').exec(
    "create table sales (item text); insert into sales values ('tea')",
  )
  t.equal((await overview('shop.db', database.serialize())).text, '[Table sales, 1 row: item TEXT]\ntea\n')
})

t.test('JSON gives its shape, in which the keys of a map are one path', async (t) => {
  const users = Object.fromEntries(
    Array.from({ length: 500 }, (_, n) => [`u${n}`, { age: n || null, tags: ['a'] }]),
  )
  const { text, read } = await overview('a.json', JSON.stringify({ version: 2, users }, undefined, 1))
  t.match(
    text,
    '\n2:.version number = 2\n3:.users object\n4:.users.* object ×500\n5:.users.*.age null|number ×500 = null, 1\n',
  )
  const deep = `${'{"a":'.repeat(20)}${JSON.stringify(filler)}${'}'.repeat(20)}`
  t.match((await overview('a.json', deep)).text, /[: ](\.a){11} object\n$/)
  t.match((await read({ lines: 5 })).text, '"age": null')
})

t.test('a place in a HAR or a report reads on, in lines or in one long line of any encoding', async (t) => {
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
  for (const [name, data, entry, there] of [
    ['a.har', har(1e4, 2), '403', /item\/1400/],
    ['a.har', utf16(har(1e4)), '403', /^{"request".{50,70}item\/1400/],
    ['a.xml', `\ufeff${junit('')}`, 'shop.Café failure_4321', /^<testcase [^>]*failure_4321/],
  ]) {
    const { text, read } = await overview(name, data)
    const [, line, offset] = new RegExp(`^(?:(\\d+):|offset (\\d+): )${entry}`, 'm').exec(text)
    const place = line ? { lines: `${line}-${Number(line) + 4}` } : { offset: Number(offset) }
    t.match((await read(place)).text, there)
  }
})

t.test('failures past the first 300 are counted', async (t) => {
  const cases = numberedLines(1000, (n) => `<testcase name="t${n}"><failure message="no"/></testcase>`)
  const entries = Array.from({ length: 1000 }, (_, n) => ({
    request: { url: `/${n}` },
    response: { status: 500 },
  }))
  for (const [name, data] of [
    ['a.xml', `<testsuite>\n${cases}</testsuite>`],
    ['a.har', JSON.stringify({ log: { entries } })],
  ])
    t.match(
      (await overview(name, data, { length: 20_000 })).text,
      /^\[1000 .* 1000 fail.*\n(.*\n){300}… 700 more\n/,
    )
})

t.test('other XML gives its paths', async (t) => {
  const { text } = await overview(
    'feed',
    `<?xml version="1.0"?>\n<feed>\n${numberedLines(900, (n) => `<item id="${n}">x</item>`)}</feed>`,
  )
  t.match(text, '\n2:/feed\n3:/feed/item ×900 = x\n3:/feed/item/@id ×900 = 1, 2\n')
})

t.test('JSON and XML that are cut off, or are neither, say so or are taken as text', async (t) => {
  t.match(await overview('a.har', har(1e4).slice(0, 150_000)), {
    text: '1 failed',
    reason: /cut off.* at offset/,
  })
  t.match(await overview('a.xml', junit().slice(0, 150_000)), {
    text: '1 failure',
    reason: /not well-formed at line/,
  })
  t.match(await overview('a.json', filler), { text: /^\[200 lines\]/, reason: 'not valid JSON at line 1' })
  t.match(await overview('deep.json', '['.repeat(200_000)), {
    text: /^\[1 line\]/,
    reason: /structure was not looked at/,
  })
})

t.test('a patch gives its files, though a line in a hunk looks like a header', async (t) => {
  const text =
    'diff --git a/a.sql b/a.sql\n--- a/a.sql\n+++ b/a.sql\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n same\n' +
    'diff --git a/logo.png b/logo.png\nnew file mode 100644\nBinary files /dev/null and b/logo.png differ\n' +
    `diff --git a/b.txt b/b.txt\ndeleted file mode 100644\n--- a/b.txt\n+++ /dev/null\n@@ -1,200 +0,0 @@\n${filler.replace(/^(?=.)/gm, '-')}`
  t.equal(
    (await overview('change', text)).text,
    '[a patch of 3 files, +1 -201 lines]\n1:a.sql +1 -1\n8:logo.png +0 -0 (new file, binary)\n11:b.txt +0 -200 (deleted file)\n',
  )
})

t.test('source code gives its declarations, and not its calls', async (t) => {
  const body = numberedLines(400, (n) => `        check(value, ${n})`)
  const files = {
    'a.py': [
      `import os\nclass Cart:\n    def total(self):\n${body}`,
      '2:class Cart:\n3:    def total(self):\n',
    ],
    'A.java': [
      `public class A {\n  int total(int n) {\n    if (n > 0) {\n${body}`,
      '1:public class A\n2:  int total(int n)\n',
    ],
    'a.go': [`package a\nfunc (c *Cart) Total() int {\n${body}`, '2:func (c *Cart) Total() int\n'],
  }
  for (const [name, [code, entries]] of Object.entries(files)) {
    const { text, reason } = await overview(name, code)
    t.equal(text.replace(/.*\n/, ''), entries)
    t.match(reason, 'some may be missing')
  }
})

t.test('an archive gives its folders, top files and README, by paths that can be read', async (t) => {
  const sources = Array.from({ length: 60 }, (_, n) => [`app/src/${n % 2 ? 'ui' : 'db'}/${n}.js`, '12345'])
  const inner = await zipOf({ ...Object.fromEntries(sources), 'app/README.md': '# App\n\nIt sells.\n' })
  const { text, read } = await overview('a.zip', zipOf({ 'in.zip': inner }), { member: 'in.zip' })
  t.equal(
    text,
    '[folders; in all 61 files, 317 bytes]\nin.zip/app/src/ 60 files, 300 bytes\nin.zip/app/src/db/ 30 files, 150 bytes\n' +
      'in.zip/app/src/ui/ 30 files, 150 bytes\n[files at the top]\nin.zip/app/README.md 17 bytes\n' +
      '[member in.zip/app/README.md]\n1:# App\n3:It sells.\n',
  )
  for (const member of text.match(/^in\.zip\S+/gm)) t.equal((await read({ member })).view, 'text', member)
  t.match((await overview('a.zip', zipOf({ README: Buffer.alloc(9) }))).text, 'README 9 bytes')
})

t.test('an image is shown, and what has no text says why', async (t) => {
  t.equal((await overview('a.png', screenshot().png().toBuffer())).view, 'image')
  t.match(await overview('empty.log', ''), { view: 'summary', reason: 'empty' })
  t.match(await overview('empty.zip', zipOf({})), { view: 'summary', reason: 'no files' })
  t.match(await overview('zeros.json', Buffer.alloc(20_000)), { view: 'summary', reason: 'NUL' })
})
