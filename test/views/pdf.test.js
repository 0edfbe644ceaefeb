import t from 'tap'
import { documentHelper } from '../../dist/views/helper/index.js'
import { Unreadable } from '../../dist/views/tree.js'
import { longPdf, pdf, pdfOfObjects, pdfStream, SCAN } from '../support/documents.js'
import { colourAt, sizeOf } from '../support/pictures.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search } = await readingBox(t)
const [RED, BLUE, WHITE] = [
  [255, 0, 0],
  [0, 0, 255],
  [255, 255, 255],
]
const CATALOGUE = '<< /Type /Catalog /Pages 2 0 R >>'

/** A PDF with one blank page, that claims to have `count`. */
const claiming = (count, kids = '3 0 R') =>
  pdfOfObjects([
    CATALOGUE,
    `<< /Type /Pages /Count ${count} /Kids [${kids}] >>`,
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] >>',
  ])

t.test('a scanned page is named as having no text, and comes as a picture', async (t) => {
  const file = pdf(['Café (open)\nsecond line', SCAN])
  const whole = await read(file)
  t.equal(whole.text, '[page 1]\nCafé (open)\nsecond line\n[page 2]\n(This page has no text.)\n')
  t.match(whole, { format: 'pdf', pages: 2, reason: /without text.*: 2\./ })
  const { image, width, height } = await read(file, { page: 2 })
  t.strictSame([width, height, ...(await sizeOf(image))], [1545, 2000, 1545, 2000])
  t.strictSame([await colourAt(image, 700, 10), await colourAt(image, 700, 1990)], [RED, BLUE])
})

t.test('a word that is split across lines is whole', async (t) => {
  t.equal((await read(pdf(['the war-\nranty ends']))).text, '[page 1]\nthe warranty ends\n')
})

t.test('what was typed into a form is part of the text', async (t) => {
  const font = '/Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>'
  const file = pdfOfObjects([
    CATALOGUE,
    '<< /Type /Pages /Count 1 /Kids [3 0 R] >>',
    `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] ${font} /Contents 4 0 R /Annots [5 0 R] >>`,
    pdfStream('BT /F1 12 Tf 50 700 Td (Name:) Tj ET'),
    '<< /Subtype /Widget /FT /Tx /T (name) /V (Alice) /Rect [100 695 200 715] /AP << /N 6 0 R >> >>',
    pdfStream('BT /F1 12 Tf 2 5 Td (Alice) Tj ET', `/Subtype /Form /BBox [0 0 100 20] ${font}`),
  ])
  t.equal((await read(file)).text, '[page 1]\nName: Alice\n')
})

t.test('a long PDF, which threads share, keeps its pages in order', async (t) => {
  const pages = Array.from({ length: 400 }, (_, index) => `text ${index + 1}\n`)
  const { text } = await read(pdf(pages))
  t.equal(text, pages.map((page, index) => `[page ${index + 1}]\n${page}`).join(''))
  t.equal((await search(longPdf(130), '^Clause \\d+\\.48:')).matches, 130)
})

t.test('the start of a long PDF is given without the rest', async (t) => {
  const file = pdf([SCAN, ...Array(298).fill('some text'), SCAN])
  t.match(await read(file, { length: 100 }), { pages: 300, next: 100, reason: /scans: 1\..*Pages after 16 / })
  t.equal((await read(file, { lines: '599' })).text, '599:[page 300]\n')
})

// It takes the helper to its limits twice.
if (process.env.LONG_TESTS)
  t.test('a page that passes a limit costs only itself', async (t) => {
    // Each of these draws the next one ten times.
    const nest = (level) =>
      pdfStream(
        level < 9 ? '/X Do '.repeat(10) : '0 0 1 1 re f',
        `/Subtype /Form /BBox [0 0 9 9] /Resources << /XObject << /X ${8 + level} 0 R >> >>`,
      )
    const font = '/Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>'
    const page = (contents) =>
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents ${contents} 0 R /Resources << ${font} /XObject << /X 7 0 R >> >> >>`
    const file = pdfOfObjects([
      CATALOGUE,
      '<< /Type /Pages /Count 3 /Kids [3 0 R 4 0 R 5 0 R] >>',
      page(6),
      page(7),
      page(6),
      pdfStream('BT /F1 12 Tf 50 700 Td (sound) Tj ET'),
      ...Array.from({ length: 10 }, (_, level) => nest(level)),
    ])
    t.match(await read(file), {
      text: /^\[page 1\]\nsound\n\[page 2\]\n\(This page can't be read.*limit\.\)\n\[page 3\]\nsound\n$/,
      reason: /A page of it can't be read/,
    })
  })

t.test('a call gives up at the fourth page that passes a limit', async (t) => {
  const callerOf = documentHelper.callerOf.bind(documentHelper)
  t.capture(documentHelper, 'callerOf', (...module) => async (job, ...given) => {
    if (job === 'convert' && given[1] > 1) throw new Unreadable('It takes too long.')
    return callerOf(...module)(job, ...given)
  })
  t.match(await read(pdf([...'abcd'])), { view: 'text', text: /\[page 4\]\n.*too long/ })
  t.match(await read(pdf([...'abcde'])), { view: 'summary', reason: /too long/ })
})

t.test('a region is drawn afresh to fill the result', async (t) => {
  // A square of 4 points, whose top left corner is at (100, 100) in the page's picture.
  const file = pdf([{ content: '0 0 1 rg 39.6 748.4 4 4 re f' }])
  const { image, width } = await read(file, { page: 1, region: [90, 90, 40, 30] })
  t.strictSame([width, ...(await sizeOf(image))], [1545, 2000, 1500])
  const colours = await Promise.all([490, 510, 990, 1015].map((at) => colourAt(image, at, at)))
  t.strictSame(colours, [WHITE, BLUE, BLUE, WHITE], 'its edges are sharp')
  await t.rejects(read(file, { page: 1, region: [1545, 0, 10, 10] }), {
    code: 'bad_request',
    detail: /1545 × 2000/,
  })
})

t.test('a page that is turned is shown turned', async (t) => {
  const { image } = await read(pdf([{ ...SCAN, entries: '/Rotate 90' }]), { page: 1 })
  t.strictSame([await sizeOf(image), await colourAt(image, 1990, 700)], [[2000, 1545], RED])
})

t.test('what surrounds a PDF, or only restricts its use, does not matter', async (t) => {
  const file = pdf(['secret'])
  for (const data of [
    Buffer.concat([Buffer.from('\ufeff\r\n'), file]),
    Buffer.concat([file, Buffer.alloc(5000)]),
    sample('restricted.pdf'),
  ]) {
    t.equal((await read(data)).text, '[page 1]\nsecret\n')
  }
})

t.test('a damaged page is named, and the others are read', async (t) => {
  const file = claiming(2)
  t.equal((await read(file)).text, '[page 1]\n(This page has no text.)\n[page 2]\n(This page is damaged.)\n')
  t.match((await read(file)).reason, /A page of it can't be read/)
  t.match(await search(file, 'damaged'), { matches: 0, unsearched: 2, reason: /Not searched: page 2/ })
  t.match(await read(file, { page: 2, picture: true }), {
    view: 'summary',
    reason: /^Page 2 of this PDF is damaged/,
  })
})

t.test('a PDF that cannot be read is a summary that names the cause', async (t) => {
  const whole = longPdf(3)
  for (const [data, reason] of [
    [sample('password.pdf'), /needs a password/],
    ...[20, whole.length >> 1, -100].map((end) => [whole.subarray(0, end), /cut off/]),
    [Buffer.from('%PDF-1.7\nnothing of use\n%%EOF\n'), /^It is a damaged PDF\./],
    [claiming(2, '9 0 R'), /no page that can be read/],
    [claiming(1_000_000), /claims 1000000 pages/],
  ]) {
    t.match(await read(data), { view: 'summary', format: 'pdf', reason })
  }
})
