// Text in pictures, through the real tesseract.
import childProcess, { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import sharp from 'sharp'
import t from 'tap'
import { findTesseract } from '../../dist/platform/tesseract.js'
import { pdf, SCAN, zipOf } from '../support/documents.js'
import { cellsIn, lines, page, rule } from '../support/pdf-pages.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, session, idOf } = await readingBox(t)
const TESSERACT = findTesseract()
const real = { skip: !TESSERACT && 'needs tesseract' }
const OCR = { ocr: true }

/** A screenshot with 14 px text. Each of `words` is `[x, y, text]`. */
function screenshot(words, { ink = 'black', ground = 'white', height = 140, more = '' } = {}) {
  const texts = words.map(
    ([x, y, text]) =>
      `<text x="${x}" y="${y}" font-size="14" font-family="sans-serif" fill="${ink}">${text}</text>`,
  )
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="400" height="${height}"><rect width="400" height="${height}" fill="${ground}"/>${texts.join('')}${more}</svg>`
  return sharp(Buffer.from(svg)).png().toBuffer()
}

function setVariable(t, name, value) {
  const before = process.env[name]
  process.env[name] = value
  t.teardown(() => (before === undefined ? delete process.env[name] : (process.env[name] = before)))
}

/** Puts first on PATH a `tesseract` that runs a shell script, in which `$HERE` is the folder that this gives. */
function standIn(t, script) {
  const folder = mkdtempSync(join(tmpdir(), 'ocr-'))
  t.teardown(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'tesseract'), `#!/bin/sh\nHERE='${folder}'\n${script}\n`, { mode: 0o755 })
  setVariable(t, 'PATH', `${folder}:${process.env.PATH}`)
  return folder
}

t.test('a dark screenshot is read and searched, and its text is marked', real, async (t) => {
  const file = await screenshot(
    [
      [20, 40, 'Build 4817 failed: the disk is full'],
      [20, 70, '[page 3]'],
    ],
    { ink: '#ddd', ground: '#111' },
  )
  t.match(await read(file, OCR), {
    view: 'text',
    format: 'png',
    text: 'Build 4817 failed: the disk is full\n\\[page 3]\n',
    reason: /recognised by OCR, and can be wrong/,
  })
  t.match(await search(file, 'disk'), { reason: /ocr: true/ })
  t.match(await search(file, 'disk', OCR), { matches: 1, reason: /can be wrong/ })
  const archive = await zipOf({ 'shots/error.png': file, 'notes.txt': 'a new disk' })
  t.match(await search(archive, 'disk'), { matches: 1, unsearched: 1, reason: /ocr: true/ })
  t.match(await search(archive, 'disk', OCR), {
    matches: 2,
    unsearched: undefined,
    text: /^\[member shots\/error.png\]\n1:Build/,
  })
})

t.test('a ruled table in a picture keeps its columns', real, async (t) => {
  const rows = [
    ['Name', 'Received', 'Shipped'],
    ['Bolts', '410', ''],
    ['Hinges', '', '275'],
    ['Washers', '120', '95'],
  ]
  const words = rows.flatMap((row, y) => row.map((cell, x) => [18 + 120 * x, 30 + 28 * y, cell]))
  const boxes = words.map(
    ([x, y]) => `<rect x="${x - 7.5}" y="${y - 19.5}" width="120" height="28" fill="none" stroke="black"/>`,
  )
  t.strictSame(cellsIn((await read(await screenshot(words, { more: boxes.join('') }), OCR)).text), rows)
})

t.test('a scanned page has its stamp once, and is recognised once', real, async (t) => {
  const folder = standIn(t, `echo run >> "$HERE/runs"; exec '${TESSERACT}' "$@"`)
  const runs = () => readFileSync(join(folder, 'runs'), 'utf8')
  const file = sample('pdf/stamped-scan.pdf')
  t.equal(
    (await read(file, OCR)).text,
    '[page 1]\nOffice copier 4, job 0193\n(Recognised by OCR:)\nStorage agreement\n' +
      'The deposit is 2,400 and is due on 3 March.\nEither side may end it with 60 days of notice.\n',
  )
  const before = runs()
  t.match(await search(file, 'deposit', OCR), { matches: 1, text: /^\[page 1\]/ })
  t.equal(runs(), before)
})

t.test('a language that is missing or misspelt is named', real, async (t) => {
  const file = await screenshot([[20, 40, 'Hello']])
  setVariable(t, 'XMSG_OCR_LANG', 'eng+xyz')
  t.match(await read(file, OCR), { view: 'summary', reason: /lacks the language "xyz"/ })
  process.env.XMSG_OCR_LANG = '--help'
  t.match(await read(file, OCR), { view: 'summary', reason: /XMSG_OCR_LANG must name/ })
})

t.test('a long scan is finished by calling again', async (t) => {
  const word = `<span class="ocr_line" title="bbox 0 0 90 20"><span class="ocrx_word" title="bbox 0 0 90 20; x_wconf 90">seen</span></span>`
  standIn(t, `cat > /dev/null; echo '${word}'`)
  // Each look at the clock finds it 20 s on, so that a call has time for one page.
  let now = Date.now()
  const clock = t.capture(Date, 'now', () => (now += 20_000))
  const scan = { ...SCAN, entries: '/MediaBox [0 0 612 20]' }
  const file = pdf([scan, 'typed', scan])
  const first = await read(file, OCR)
  const second = await read(file, OCR)
  const searched = await search(pdf([scan, scan]), 'seen', OCR)
  clock.restore()
  const start = '[page 1]\n(Recognised by OCR:)\nseen\n[page 2]\ntyped\n[page 3]\n'
  t.match(first, {
    text: `${start}(This page is not recognised yet: call again.)\n`,
    reason: /same call again/,
  })
  t.equal(second.text, `${start}(Recognised by OCR:)\nseen\n`)
  t.notMatch(second.reason, /call again/)
  t.match(searched, { matches: 1, unsearched: 1, reason: /Pages without recognised text: 2\./ })
})

/** A strip of paper with a picture, a stacked fraction and a word that is split across lines. */
const strip = (word) => ({
  ...page(
    'q 100 0 0 60 100 680 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI Q',
    lines(50, 100, ['1', '2']),
    rule(49, 103, 57, 103),
    lines(20, 60, [`${word} cost-`, 'effective']),
  ),
  entries: '/MediaBox [0 680 200 750]',
})

t.test('a page keeps its own text and warnings, whether OCR finds nothing or crashes', async (t) => {
  setVariable(t, 'XMSG_TOKEN', 'made-up')
  const folder = standIn(t, 'cat > /dev/null; env > "$HERE/variables"; echo "<html/>"')
  const file = pdf([strip('Very')])
  t.match(await read(file, OCR), {
    text: /1\/2\n\(OCR finds no text/,
    reason: /formulas, which may be garbled: 1/,
  })
  t.match(await search(file, 'costeffective', OCR), { matches: 1 })
  t.notMatch(readFileSync(join(folder, 'variables'), 'utf8'), 'made-up')
  standIn(t, 'kill -KILL $$')
  t.match(await read(pdf([strip('Quite')]), OCR), {
    text: /1\/2\n\(This page could not be recognised/,
    reason: /garbled: 1.*OCR failed.*SIGKILL/,
  })
  t.match(await search(pdf([{ ...SCAN, entries: '/MediaBox [0 0 612 30]' }]), 'absent', OCR), {
    unsearched: 1,
    reason: /Pages without recognised text: 1\./,
  })
})

t.test('a tesseract that fails is not taken for one that finds no text', async (t) => {
  const blank = await screenshot([], { height: 10 })
  const folder = standIn(
    t,
    'cat > /dev/null; echo "<html/>"; [ -e "$HERE/mended" ] || { echo no data >&2; exit 1; }',
  )
  await t.rejects(read(blank, OCR), { code: 'unavailable', message: /tesseract failed: no data/ })
  writeFileSync(join(folder, 'mended'), '')
  t.equal((await read(blank, OCR)).text, '(OCR finds no text in it.)\n')
  standIn(t, 'cat > /dev/null; exec head -c 34000000 /dev/zero')
  await t.rejects(read(await screenshot([], { height: 11 }), OCR), { message: /tesseract failed/ })
})

t.test('a tesseract that takes 30 s is ended', async (t) => {
  const file = await screenshot([], { height: 12 })
  standIn(t, 'exec sleep 10')
  const { execFile } = childProcess
  // Its time passes a thousand times as fast.
  childProcess.execFile = (program, args, { timeout = 0, ...options }, done) =>
    execFile(program, args, { ...options, timeout: timeout / 1000 }, done)
  syncBuiltinESMExports()
  t.teardown(() => {
    childProcess.execFile = execFile
    syncBuiltinESMExports()
  })
  t.match(await read(file, OCR), { view: 'summary', reason: /more than 30 s/ })
})

t.test('a cancel ends tesseract, which has bounded memory and processor time', async (t) => {
  const folder = standIn(t, 'exec > "$HERE/pipe"; echo $(ulimit -d) $(ulimit -t); exec sleep 600')
  execFileSync('mkfifo', [join(folder, 'pipe')])
  const pipe = createReadStream(join(folder, 'pipe'), 'utf8')
  const cancel = new AbortController()
  const reading = session.read(await idOf(await screenshot([])), OCR, { signal: cancel.signal })
  t.match(await once(pipe, 'data'), [/^1048576 30\n/])
  const ended = once(pipe, 'end')
  cancel.abort()
  await t.rejects(reading)
  await t.resolves(ended, 'no process has the pipe open any more')
})

t.test('without tesseract, the result says what to install, and all else works', async (t) => {
  setVariable(t, 'PATH', '/nowhere')
  t.match(await read(await screenshot([]), OCR), { view: 'summary', reason: /install.*tesseract-ocr/ })
  t.match(await read(pdf([SCAN])), { view: 'text', reason: /install.*tesseract-ocr/ })
  const illustrated = page(`q 0.3 0 0 0.3 0 0 cm ${SCAN.content} Q`, lines(50, 100, ['typed']))
  t.match(await read(pdf([illustrated]), OCR), { text: /typed/, reason: /install.*tesseract-ocr/ })
})
