// Comparing texts, logs, documents, archives and pictures.
import { writeFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import Database from 'better-sqlite3'
import sharp from 'sharp'
import t from 'tap'
import { docx, pdf, SCAN, workbook, zipOf } from '../support/documents.js'
import { ciRun, picker, TOOLS } from '../support/logs.js'
import { colourAt, sizeOf } from '../support/pictures.js'
import { flat, numberedLines, tarOf } from '../support/reading.js'
import { screenshot } from '../support/reports.js'
import { sessionBox } from '../support/session.js'

const box = await sessionBox(t, { limits: { maxFiles: 1000 } })

async function compare(older, newer, options, session = box.session) {
  const [against, id] = [(await box.add('older', await older)).id, (await box.add('newer', await newer)).id]
  return flat((await session.compare(id, { against, ...options })).content)
}

t.test('the pages of a diff, joined, are a patch that makes the newer text of the older', async (t) => {
  const pick = picker(1)
  const path = join(box.dir, 'text')
  for (let round = 0; round < (process.env.LONG_TESTS ? 40 : 4); round++) {
    const line = () => `value ${pick(round % 2 ? 5 : 500)}`
    const lines = Array.from({ length: 20 + pick(200) }, line)
    const edited = lines.flatMap((kept) => [[], [line()], [kept, line()]][pick(25)] ?? [kept])
    const [older, newer] = [lines, [...edited, 'end']].map((all) => all.join('\n') + (pick(2) ? '\n' : ''))
    let [diff, page] = ['', { next: 0 }]
    while (page.next !== undefined)
      diff += (page = await compare(older, newer, { offset: page.next, length: 500 })).text
    writeFileSync(path, older)
    const { stderr } = await box.launch('git', ['apply', '-'], { input: `--- a/text\n+++ b/text\n${diff}` })
      .exited
    t.same([readFileSync(path, 'utf8'), page.changes], [newer, diff.match(/^@@/gm).length], stderr)
  }
})

const text = numberedLines(30, (n) => `Zeile ${n} ü`)

t.test('equal texts have no changes, and say how else they differ', async (t) => {
  t.match(await compare(text, text), { changes: 0, reason: 'same bytes' })
  t.match(await compare(text, text.replaceAll('\n', '\r\n')), {
    changes: 0,
    reason: 'newer ends its lines with CR LF',
  })
  t.match(await compare(text, Buffer.from(`\ufeff${text}`, 'utf16le')), {
    changes: 0,
    reason: 'bytes differ',
  })
  const latin = [text, text.replace('7 ü', '7 ö')].map((version) => Buffer.from(version, 'latin1'))
  t.match((await compare(...latin, { encoding: 'windows-1252' })).text, '-Zeile 7 ü\n+Zeile 7 ö\n')
})

t.test('a long line is shown around each of its differences, however far in they are', async (t) => {
  const line = (word) => `${'é'.repeat(400_000)} ${word} ${'é'.repeat(9000)}`
  t.match(await compare(line('cat'), line('dog')), {
    changes: 1,
    text: /-…é+ cat é+…\n[^]*\+…é+ dog é+…\n/,
    reason: 'only where it differs',
  })
  const minified = (valueOf) =>
    JSON.stringify(Array.from({ length: 9000 }, (_, n) => ({ n, on: valueOf(n) })))
  const older = minified(() => false)
  const few = await compare(
    older,
    minified((n) => n % 2000 === 7),
  )
  t.same(few.text.match(/\d+(?=,"on":true)/g), ['7', '2007', '4007', '6007', '8007'])
  t.notMatch(few.reason, 'more differences')
  for (const step of [50, 2])
    t.match(
      await compare(
        older,
        minified((n) => n % step === 1),
      ),
      {
        text: /\+.*"n":1,"on":true.*… \[cut; offset \d+ reads on\]/,
        reason: 'more differences',
      },
    )
})

t.test("a hunk names its page or its sheet's row, and scans are not passed off as equal", async (t) => {
  const pages = (word) => pdf(['one\nmore', `two\n${word}`])
  t.match(await compare(pages('cat'), pages('dog')), {
    text: /^@@ .* @@ \[page 2\]\n/,
    reason: 'not pictures or layout',
  })
  const book = (price) =>
    workbook({
      Notes: [['a']],
      Prices: [
        ['item', 'price'],
        ['tea', price],
      ],
    })
  t.match((await compare(book(3), book(4))).text, /@@ \[sheet Prices\] row 2\n[^]*-tea,3\n\+tea,4/)
  const other = { content: SCAN.content.replace('ff0000', '00ff00') }
  t.match(await compare(pdf(['one', SCAN]), pdf(['one', other])), {
    changes: 0,
    reason: /scans, were not compared: 2/,
  })
})

t.test('a change that rendering or a format hides is shown, or warned of', async (t) => {
  const page = (n, word) => `<!doctype html><html>\n<script>go(${n})</script>\n<p>${word}</p></html>\n`
  t.match(await compare(page(1, 'cat'), page(2, 'cat')), {
    changes: 1,
    text: '-<script>go(1)</script>\n+<script>go(2)</script>\n',
    reason: /their sources were compared.$/,
  })
  t.match(await compare(page(1, 'cat'), page(2, 'dog')), {
    text: '-cat\n+dog\n',
    reason: 'scripts and metadata were not compared',
  })
  t.match((await compare('cat\n', page(1, 'cat'))).text, '-cat\n+<!doctype html>')
  const book = (value) => workbook({ S: `<row><c s="1"><v>${value}</v></c></row>` }, { formats: ['0'] })
  t.match(await compare(book(12.3), book(12.4)), { changes: 0, reason: 'a format rounds away' })
})

t.test('an image past the limit for a file is neither compared nor shown', async (t) => {
  const strict = await box.open({ limits: { maxFileBytes: 1000 } })
  const picture = await screenshot().png().toBuffer()
  t.match(await compare(picture, picture, {}, strict), { view: 'summary', reason: 'same bytes' })
  t.match(await compare(picture, screenshot().jpeg().toBuffer(), {}, strict), {
    view: 'summary',
    reason: 'more than 1000 bytes, too large to compare',
  })
  const { id } = await box.add('picture', picture)
  t.match((await strict.overview(id)).durable, { view: 'summary', reason: 'too large to show' })
})

t.test('files of different kinds, with nothing in common, or without text get a short answer', async (t) => {
  const folder = (name) =>
    zipOf(Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`${name}${n}`, ''])))
  const database = (name) => new Database(':memory:').exec(`CREATE TABLE ${name} (n)`).serialize()
  for (const [older, newer, reason] of [
    [
      text,
      screenshot().png().toBuffer(),
      /different kinds: the newer is an image \(png\), the older plain text/,
    ],
    [docx(['a']), zipOf({ a: 'a' }), /different kinds/],
    [`${text}\n}\n`, `${numberedLines(5000)}\n}\n`, /nothing in common/],
    [folder('a'), folder('b'), /nothing in common/],
    [Buffer.alloc(99), text, /bytes differ. Of the older file: It holds NUL/],
    [database('a'), database('b'), /bytes differ.*query/],
    [Buffer.alloc(99), Buffer.alloc(99), /same bytes/],
  ]) {
    const result = await compare(older, newer)
    t.match(result, { view: 'summary', reason })
    t.equal(result.text, undefined)
  }
})

t.test('so do logs with nothing in common, though compared loosely', async (t) => {
  const { text: shown, reason } = await compare(text, ciRun(TOOLS.go, { fails: true }).log, { loose: true })
  t.match(reason, 'nothing in common')
  t.ok(shown.length <= 1000)
})

t.test('bad arguments are refused by name', async (t) => {
  for (const [options, message] of [
    [{ against: undefined }, /against must be/],
    [{ against: 0 }, /index names a file only beside/],
    [{ offset: 99 }, /the answer has \d+ lines/],
    [{ offset: 1, loose: true }, /takes no offset/],
    [{ member: 'a' }, /has no members/],
  ])
    await t.rejects(compare('a\n', 'b\n', options), { code: 'bad_request', message })
})

if (process.env.LONG_TESTS)
  t.test('what would take too long or too much memory is refused', async (t) => {
    t.match((await compare(text, gzipSync(Buffer.alloc(257 * 2 ** 20, 'a line\n')))).reason, '256 MiB')
    t.match((await compare(text, '\n'.repeat(5_000_001))).reason, 'more than 5,000,000 lines')
    const huge = sharp({ create: { width: 8001, height: 8000, channels: 3, background: '#fff' } })
    t.match((await compare(screenshot().png().toBuffer(), huge.png().toBuffer())).reason, '64000000 pixels')
    const lines = numberedLines(100_000).split('\n')
    t.match(await compare(lines.join('\n'), lines.reverse().join('\n')), {
      view: 'summary',
      reason: 'loose: true',
    })
  })

t.test("a loose compare gives a failed run's own lines and no others, whatever the tool", async (t) => {
  for (const [name, tool] of Object.entries(TOOLS).slice(process.env.LONG_TESTS ? 0 : -3)) {
    const [passing, failing] = [false, true].map((fails) => ciRun(tool, { fails }))
    const { text } = await compare(passing.log, failing.log, { loose: true })
    t.same(
      failing.causes.filter((cause) => !text.includes(cause)),
      [`$ ${tool.command}`],
      name,
    )
    const own = `${tool.failure}\n${tool.end}\n`.match(/.+/g).length + 1
    t.match(
      text,
      new RegExp(
        `^\\[only in the newer: ${own} lines\\]\n[^]*\\[only in the older: 1 line\\]\n-\\d+:Done.\n$`,
      ),
    )
  }
})

t.test('times, ids and order are no change, but a version is', async (t) => {
  const [one, other] = [2, 3].map((seed) => ciRun(TOOLS.maven, { fails: false, seed }).log)
  t.match(await compare(one, other, { loose: true }), { changes: 0, reason: /ids.*order.*were not compared/ })
  const { text } = await compare(`${one}Using libfoo 1.2.3\n`, `${other}Using libfoo 1.3.0\n`, {
    loose: true,
  })
  t.match(text, /^\+\d+:Using libfoo 1.3.0\n.*\n-\d+:Using libfoo 1.2.3$/m)
})

t.test('the most telling lines come first, and a shared line only as context', async (t) => {
  const between = numberedLines(50)
  const { text } = await compare(
    `${between}ERROR: see the help\n`,
    `a new banner\n${between}ERROR: no disk\nERROR: see the help\nstopped\n`,
    { loose: true },
  )
  t.equal(
    text,
    '[only in the newer: 3 lines]\n+52:ERROR: no disk\n 53-ERROR: see the help\n+54:stopped\n+1:a new banner\n',
  )
})

t.test("a test's place and worker are no change, and a new fault comes with its file", async (t) => {
  const run = (n, fault) =>
    `[gw${n}] PASSED a\nok ${n} - b\n ${n}/9 Test c\nduration_ms: ${n}.123456\nsrc/a.js\n  1:1  warning  no var\n${fault}`
  t.equal(
    (await compare(run(1, ''), run(2, '  2:1  error  no total\n'), { loose: true })).text,
    '[only in the newer: 1 line]\n 5-src/a.js\n+7:2:1  error  no total\n',
  )
})

t.test('numbers that a loose compare passes over are told of', async (t) => {
  const run = (odd) => numberedLines(50, (n) => `queue has ${n === 31 ? odd : n} items`)
  t.match(await compare(run(31), run(900), { loose: true }), {
    changes: 0,
    reason: 'differ in 1 routine line, from line 31',
  })
})

t.test('archives are compared by content, and a member by either of its paths', async (t) => {
  const older = zipOf({ 'a.txt': 'same\n', 'src/b.txt': 'cat\n', 'gone.txt': 'bye\n' })
  const newer = tarOf({ 'v2/a.txt': 'same\n', 'v2/src/b.txt': 'dog\n' })
  t.match(await compare(older, newer), {
    changes: 2,
    text: 'changed v2/src/b.txt (4 bytes)\nremoved gone.txt (4 bytes)\n',
  })
  for (const member of ['src/b.txt', 'v2/src/b.txt'])
    t.match((await compare(older, newer, { member })).text, '-cat\n+dog\n')
  t.match(await compare(older, newer, { member: 'gone.txt' }), {
    text: '@@ -1,1 +0,0 @@\n-bye\n',
    reason: 'Only the older',
  })
  t.match(await compare(older, newer, { member: 'src/' }), { changes: 1 })
  await t.rejects(compare(older, newer, { member: 'none.txt' }), { code: 'bad_request' })
  t.match(await compare(zipOf({ run: '1' }, { mode: 0o100644 }), zipOf({ run: '1' }, { mode: 0o100755 })), {
    text: 'changed run (only made executable)',
  })
  t.match(await compare(zipOf({ 'x/a': '1' }), tarOf({ 'y/a': '1' })), {
    changes: 0,
    reason: /"y\/" is taken for the older's "x\/"/,
  })
})

t.test('a member that is damaged, left out or not text is not passed off as equal', async (t) => {
  const sound = await zipOf({ a: 'the same' }, { compress: false })
  const damaged = Buffer.from(sound.toString('latin1').replace('same', 'SAME'), 'latin1')
  t.match((await compare(sound, damaged)).text, /^not compared a \(It is damaged/)
  const linked = tarOf({ a: 'the same', b: { type: 'symlink', linkname: 'a' } })
  t.match(await compare(sound, linked), { changes: 0, reason: 'Symlinks' })
  t.match(await compare(sound, zipOf({ a: 'the same', inner: sound }), { member: 'inner' }), {
    view: 'summary',
    changes: 1,
    reason: 'Only the newer',
  })
})

t.test('pictures give their regions, the largest first, and show it before and after', async (t) => {
  const png = (...given) =>
    screenshot(...given)
      .png()
      .toBuffer()
  const { regions, image, reason } = await compare(
    png([[100, 450, 200, 60, '#00f']]),
    png([
      [100, 450, 200, 60, '#f00'],
      [700, 580, 1, 1, '#eee'],
    ]),
  )
  t.same(regions, [
    [96, 448, 208, 64],
    [688, 576, 16, 16],
  ])
  t.match(reason, 'the older above')
  const [width, height] = await sizeOf(image)
  t.same(
    [await colourAt(image, width / 2, 80), await colourAt(image, width / 2, height - 80)],
    [
      [0, 0, 255],
      [255, 0, 0],
    ],
  )
  t.match(await compare(png(), png([], { height: 640 })), {
    regions: [[0, 592, 800, 48]],
    reason: 'older is 800x600',
  })
  const dots = Array.from({ length: 21 }, (_, n) => [100 * (n % 7), 200 * (n % 3), 2, 2, '#f0f'])
  t.match(await compare(png(), png(dots)), { changes: 21, regions: { length: 20 }, reason: 'largest 20' })
  const blind = await box.open({ acceptsImages: false })
  t.match(await compare(png(), png([[0, 0, 5, 5, '#000']]), {}, blind), { view: 'summary', changes: 1 })
})

t.test('pictures that have nothing in common, or more frames, say so', async (t) => {
  const plain = (background) =>
    sharp({ create: { width: 32, height: 32, channels: 3, background } })
      .png()
      .toBuffer()
  const film = async (...colours) =>
    sharp(await Promise.all(colours.map(plain)), { join: { animated: true } })
      .gif()
      .toBuffer()
  t.match((await compare(plain('#f00'), plain('#00f'))).reason, 'nothing in common')
  t.match(await compare(film('#f00', '#0f0'), film('#f00', '#00f')), { changes: 0, reason: 'first frames' })
})

t.test('the noise of JPEG is no change, but a small stroke in it is', async (t) => {
  const clean = screenshot().png().toBuffer()
  const jpeg = (quality, marks) => screenshot(marks).jpeg({ quality }).toBuffer()
  for (const quality of [40, 75, 95])
    t.same((await compare(clean, jpeg(quality))).regions, [], `at ${quality}`)
  const { regions, reason } = await compare(jpeg(60), jpeg(85, [[403, 500, 1, 6, '#222']]))
  t.same(regions, [[400, 496, 16, 16]])
  t.match(reason, 'noise of compression were not counted')
})
