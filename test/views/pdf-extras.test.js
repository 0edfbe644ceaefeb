// What a PDF has besides its pages' own text: forms, comments, links, bookmarks, files and scans.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { bookmarks, extractFile } from '../../dist/views/formats/pdf/contents.js'
import { pdf, pdfOfObjects, pdfStream, SCAN } from '../support/documents.js'
import { lines, page, rect, rule, text } from '../support/pdf-pages.js'
import { colourAt } from '../support/pictures.js'
import { flat, readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, session, idOf, dir } = await readingBox(t)
const FONT = '/Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>'

/** One page with these annotations, whose objects count from 5. `others` follow them. */
function annotated(drawn, annotations, { others = [], catalogue = '' } = {}) {
  const references = annotations.map((_, index) => `${5 + index} 0 R`).join(' ')
  return pdfOfObjects([
    `<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [${references}] >> ${catalogue} >>`,
    '<< /Type /Pages /Count 1 /Kids [3 0 R] >>',
    `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] ${FONT} /Contents 4 0 R /Annots [${references}] >>`,
    pdfStream(page(drawn).content),
    ...annotations.map((entries) => `<< /Type /Annot ${entries} >>`),
    ...others,
  ])
}
const linesOf = async (file) => (await read(file)).text.split('\n').slice(1, -1)

t.test("a form's values stand beside their labels", async (t) => {
  t.strictSame(await linesOf(sample('pdf/form.pdf')), [
    'Access request',
    'Project Heron',
    '[ ] Read access',
    '[x] Write access',
    '[ ] Admin access',
  ])
  const field = (row, entries) =>
    `/Subtype /Widget /T (f${row}) /Rect ${rect(120, 90 + 12 * row, 150, 12)} ${entries}`
  const file = annotated(
    lines(50, 100, ['Country:', 'Secret:', 'Remarks:', 'Unused:', 'Signed:']),
    [
      field(0, '/FT /Ch /Ff 131072 /Opt [[(de) (Germany)] [(fr) (France)]] /V (fr)'),
      field(1, '/FT /Tx /Ff 8192 /V (abc)'),
      field(2, '/FT /Tx /Ff 4096 /V (one\\r[page 2])'),
      field(3, '/FT /Tx /F 2 /V (hidden)'),
      field(4, '/FT /Sig /AP << /N 10 0 R >>'),
    ],
    {
      others: [pdfStream('BT /F1 10 Tf 2 2 Td (Ann Lee) Tj ET', `/Subtype /Form /BBox [0 0 150 12] ${FONT}`)],
    },
  )
  t.strictSame(await linesOf(file), [
    'Country: France',
    'Secret: ***',
    'Remarks: one [page 2]',
    'Unused:',
    'Signed: Ann Lee',
  ])
})

t.test('a field that was saved without an appearance is in the text and in the picture', async (t) => {
  const file = sample('pdf/form-no-appearance.pdf')
  t.strictSame(await linesOf(file), ['Name: Ada Lovelace', 'Agree: [x] Refuse: [ ]'])
  const { image } = await read(file, { page: 1, region: [244, 120, 170, 20] })
  const colours = await Promise.all(
    Array.from({ length: 20 }, (_, step) => colourAt(image, 20 + 25 * step, 110)),
  )
  t.ok(
    colours.some(([, , blue]) => blue < 100),
    'the name is drawn',
  )
})

t.test('a text box that was saved without an appearance is in the picture', async (t) => {
  const file = annotated(
    [],
    [`/Subtype /FreeText /Rect ${rect(50, 200, 100, 40)} /Contents (${'HHHH '.repeat(6)})`],
  )
  const { image } = await read(file, { page: 1, region: [130, 550, 50, 8] })
  const colours = await Promise.all(
    Array.from({ length: 12 }, (_, step) => colourAt(image, 20 + 55 * step, 160)),
  )
  t.ok(
    colours.some(([, , blue]) => blue < 100),
    'also its second line',
  )
})

t.test('comments come with their place', async (t) => {
  const over = (x, width) => `/Rect ${rect(x, 90, width, 13)}`
  const file = annotated(text(50, 100, 'Pay 90 days later'), [
    `/Subtype /Highlight ${over(69, 37)} /T (Ann) /Contents (Too long.\\n[page 2])`,
    `/Subtype /StrikeOut ${over(107, 22)}`,
    `/Subtype /Link ${over(49, 19)} /A << /S /URI /URI (https://example.org/pay) >>`,
    `/Subtype /Text ${over(300, 20)} /Contents (Agreed.)`,
    `/Subtype /FreeText /Rect ${rect(50, 200, 100, 20)} /Contents (See annex)`,
  ])
  t.strictSame(await linesOf(file), [
    '[Pay](https://example.org/pay) 90 days ~~later~~',
    '[text box: See annex]',
    '',
    '[comment by Ann on "90 days": Too long. [page 2]]',
    '[comment near "Pay 90 days later": Agreed.]',
  ])
  const long = annotated(text(50, 100, 'word '.repeat(50), 4), [
    `/Subtype /Highlight ${over(40, 560)} /Contents (No.)`,
  ])
  t.match((await linesOf(long)).at(-1), /^\[comment on ".{150,210}": No\.\]$/)
})

t.test('embedded files are members', async (t) => {
  const whole = sample('pdf/hyphens-comments-and-a-file.pdf')
  t.match(await read(whole), {
    reason: /embedded files.*inner\.txt/,
    text: /10-20 and ISO-9001 and cost-effective; balance -500/,
  })
  t.equal((await read(whole, { member: 'inner.txt' })).text, 'EMBEDDED')
  t.match(await read(pdf(['none']), { member: '/' }), { view: 'summary', reason: /holds no files/ })

  const attached = (object) =>
    `/Subtype /FileAttachment /Rect ${rect(50, 50, 9, 9)} /FS << /Type /Filespec /F (a.csv) /EF << /F ${object} 0 R >> >>`
  const file = annotated(text(50, 100, 'Data'), [attached(7), attached(8)], {
    others: [pdfStream('1,2'), pdfStream('3,4')],
  })
  t.strictSame(await linesOf(file), ['Data', '', '[attached file: a.csv]', '[attached file: a.csv]'])
  t.match((await read(file)).reason, /attached file, read that with member/)
  t.match((await search(file, '3,4')).text, 'member 2-a.csv')
  t.equal((await read(file, { member: 'a.csv' })).text, '1,2')
  t.equal((await read(file, { member: '2-a.csv' })).text, '3,4')
})

t.test('an embedded file is not unpacked past the room that is left', async (t) => {
  const [path, target] = ['with-file.pdf', 'inner.txt'].map((name) => join(dir, name))
  writeFileSync(path, sample('pdf/hyphens-comments-and-a-file.pdf'))
  await t.rejects(extractFile(path, 0, target, 'EMBEDDED'.length - 1), /expands to more/)
  await t.resolves(extractFile(path, 0, target, 'EMBEDDED'.length))
})

t.test('an XFA form, and a sign that no font explains, are warned of', async (t) => {
  const form = pdfOfObjects([
    '<< /Type /Catalog /Pages 2 0 R /NeedsRendering true /AcroForm << /XFA [] >> >>',
    '<< /Type /Pages /Count 1 /Kids [3 0 R] >>',
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] >>',
  ])
  t.match((await read(form)).reason, /XFA form/)
  t.match(await read(pdf(['Pay \x01 90'])), { text: 'Pay \ufffd 90', reason: /U\+FFFD stands for a sign/ })
})

t.test('an overview has the bookmarks, or else the lines in large type', async (t) => {
  const overview = async (file) =>
    flat((await session.overview(await idOf(file), { length: 1500 })).content).text
  const body = lines(
    50,
    130,
    Array(45).fill('These words only fill the page, so that it is too long to be given whole.'),
  )
  const marked = annotated(body, [], {
    catalogue: '/Outlines << /First 5 0 R >>',
    others: [
      '<< /Title (Terms) /Dest [3 0 R /Fit] /First 6 0 R /Next 5 0 R >>',
      '<< /Title (Prices) /A << /S /GoTo /D [3 0 R /Fit] >> /First 5 0 R >>',
    ],
  })
  const marks = await overview(marked)
  t.match(marks, /1.*Terms\n.*1.*Prices\n/)
  t.equal(marks.match(/Terms/g).length, 1, 'though they lead in a circle')
  const steps = Array.from({ length: 13 }, (_, n) => `<< /Title (Level ${n + 1}) /First ${n + 6} 0 R >>`)
  const deep = annotated(body, [], { catalogue: '/Outlines << /First 5 0 R >>', others: steps })
  t.match(await overview(deep), /Level 12\n$/)
  const plain = pdf([
    page(text(50, 100, 'Scope', 18), body),
    page(body),
    page(text(50, 100, 'Risks', 14), body),
  ])
  t.match(await overview(plain), /1.*Scope\n.*3.*Risks\n/)
})

t.test('only the first 10,000 bookmarks count', async (t) => {
  const others = Array.from({ length: 10_001 }, (_, n) => `<< /Title (a) /Next ${n + 6} 0 R >>`)
  const path = join(dir, 'bookmarks.pdf')
  writeFileSync(path, annotated([], [], { catalogue: '/Outlines << /First 5 0 R >>', others }))
  t.equal((await bookmarks(path)).length, 10_000)
})

t.test('a scan with a stamp counts as a scan, and its stamp can be found', async (t) => {
  const file = sample('pdf/stamped-scan.pdf')
  t.match(await read(file), { reason: /scans: 1\..*ocr: true/, text: /job 0193\n\(This page is a scan/ })
  t.match(await read(file, { page: 1 }), { view: 'image', reason: /next to no text/ })
  t.match(await search(file, 'job 0193'), { matches: 1, reason: /scans: 1\./ })
})

t.test('text over a picture is no stamp, and invisible text is named as recognised', async (t) => {
  const over = (mode) =>
    read(
      pdf([
        page(`q ${SCAN.content} Q ${mode} Tr`, lines(50, 300, Array(4).fill('The deposit is due in March.'))),
      ]),
      { page: 1 },
    )
  t.match(await over(0), { text: /deposit/, reason: /^Any text in its images is left out/ })
  t.match(await over(3), { text: /deposit/, reason: /its scanner recognised/ })
})

t.test('check boxes that are only drawn stand beside their labels', async (t) => {
  t.strictSame((await linesOf(sample('pdf/boxes-and-fractions-by-chromium.pdf'))).slice(1, 16), [
    ...['[x] Express delivery', '[ ] Gift wrap', '[x] Terms accepted', '[ ] Newsletter'],
    ...['Insured: [x] Yes [ ] No', '[ ] Paper invoice', '[x] Crossed'],
    ...['Legend', 'Round bullet', 'Square bullet', ''],
    ...['| Task | Done | Cost |', '| --- | --- | --- |', '| Paint | [x] | 12 |', '| Roof | [ ] | 40 |'],
  ])
  t.strictSame((await linesOf(sample('pdf/boxes-by-libreoffice.pdf'))).slice(0, 2), [
    '[x] Terms accepted',
    '[ ] Newsletter',
  ])
  const square = (x, paint = 'S') => `q ${x} 690 10 10 re ${paint} Q`
  for (const [drawn, wanted] of [
    [[square(50), text(52, 100, 'X')], '[x] Paid'],
    [[square(50), text(52, 100, '7')], '7 Paid'],
    [[square(40), square(50)], 'Paid'],
    [[square(50), '51 695 m 55 691 l 63 704 l S'], '[x] Paid'],
    [[square(50), '52 694 6 2 re f'], 'Paid'],
    [[square(50), `1 0 0 rg ${square(20, 'B')} 0 g`], 'Paid'],
  ])
    t.strictSame(await linesOf(pdf([page(drawn, text(64, 100, 'Paid'))])), [wanted])
})

t.test('a stacked fraction is given as one, and its page is named', async (t) => {
  const file = sample('pdf/boxes-and-fractions-by-chromium.pdf')
  t.strictSame((await linesOf(file)).slice(-10), [
    ...['𝑝 = 3/4', 'Add 2 1/2 cups of flour.', '𝑥 = (𝑎 + 12)/(2𝑏) + √16', 'Alone:', '22/7'],
    ...['Rent 100', 'Food 250', 'Total 350', 'Underlined', 'next words'],
  ])
  t.match((await read(file)).reason, /formulas, which may be garbled: 1\./)
})

t.test('a read that goes on is warned of its own pages', async (t) => {
  const half = page(lines(50, 100, ['1', '2']), rule(49, 103, 57, 103))
  const file = pdf([...Array(18).fill('some text'), half, SCAN])
  const { text: whole } = await read(file)
  t.match(await read(file, { offset: whole.indexOf('[page 19]') }), {
    text: /^\[page 19\]\n1\/2\n/,
    reason: /scans: 20\..*garbled: 19\./,
  })
  t.notMatch((await read(file, { offset: 19, length: 100 })).reason, /scans|garbled/)
})
