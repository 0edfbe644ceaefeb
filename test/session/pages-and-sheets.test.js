import t from 'tap'
import { pdf, SCAN, workbook } from '../support/documents.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, open, idOf } = await readingBox(t)
const PDF = pdf(['one\ntwo', SCAN, 'three\nfour', 'five'])
const BOOK = await workbook({ Costs: [['rent', 900]], Sales: [['Title'], [], ['Oslo', 12]] })

t.test('pages', async (t) => {
  const first = await read(PDF)
  t.has(first, { view: 'text', format: 'pdf', pages: 4 })
  t.match(first.reason, /page: N.*picture: true.*without text, such as scans: 2\./)
  t.equal((await read(PDF, { page: 3 })).text, '[page 3]\nthree\nfour\n')
  t.equal((await read(PDF, { page: '3-9' })).text, '[page 3]\nthree\nfour\n[page 4]\nfive\n')
  t.has(await read(PDF, { page: '3', offset: 9, length: 6 }), { text: 'three\n', next: 15 })
  t.match(await search(PDF, 'four|text'), { text: /^\[page 3\]\n1-three\n2:four\n$/, reason: /scans: 2\./ })
  t.match(await search(PDF, 'three four'), { matches: 0, reason: /may split a phrase/ })
  t.equal((await read(PDF, { page: 3, lines: '2' })).text, '2:four\n', 'a line is where the search said')
})

t.test('a page comes as a picture when asked, or when it has no text', async (t) => {
  for (const request of [
    { page: 2 },
    { page: 3, picture: true },
    { picture: true },
    { page: 1, region: [0, 0, 90, 90] },
  ]) {
    t.has(await read(PDF, request), { view: 'image', format: 'pdf', pages: 4 }, JSON.stringify(request))
  }
  const blind = await open({ acceptsImages: false })
  t.notMatch((await blind.read(await idOf(PDF))).durable.reason, /picture/)
  t.equal((await blind.read(await idOf(PDF), { page: 2 })).durable.view, 'text')
  t.equal((await blind.read(await idOf(PDF), { page: 2, picture: true })).durable.view, 'summary')
})

t.test('sheets', async (t) => {
  t.has(await read(BOOK), { format: 'xlsx', sheets: ['Costs', 'Sales'] })
  t.equal((await read(BOOK, { sheet: 'costs' })).text, 'rent,900\n')
  t.equal((await search(BOOK, 'oslo', { context: 0 })).text, '[sheet Sales]\n3:Oslo,12\n')
  t.match(await search(BOOK, 'sales'), { matches: 0, reason: /name matches: sheet Sales/ })
  t.equal((await read(BOOK, { sheet: 'Sales', lines: '3' })).text, '3:Oslo,12\n')
  t.has(await read(await workbook({ New: [] }), { sheet: 'New' }), {
    text: '',
    reason: 'This sheet is empty.',
  })
})

t.test('an option that does not apply is refused, with those that do', async (t) => {
  const gif = sample('red-then-blue.gif')
  for (const [data, request, message] of [
    [PDF, { sheet: 'a' }, /this pdf file; it takes offset, lines, tail, page, picture, region$/],
    [PDF, { encoding: 'gbk' }, /encoding does not apply/],
    [PDF, { page: 5 }, /the last is 4/],
    [PDF, { page: '1-2', picture: true }, /one page/],
    [PDF, { picture: true, tail: 1 }, /exclude each other/],
    [BOOK, { page: 1 }, /it takes offset, lines, tail, sheet$/],
    [BOOK, { member: 'xl/workbook.xml' }, /member does not apply/],
    [BOOK, { sheet: 'Staff' }, /the sheets are "Costs", "Sales"/],
    [gif, { offset: 1 }, /this gif file; it takes region, page/],
  ]) {
    await t.rejects(read(data, request), { code: 'bad_request', message }, JSON.stringify(request))
  }
  await t.rejects(search(PDF, 'a', { encoding: 'gbk' }), { code: 'bad_request' })
  t.equal((await read(gif, { offset: 0, length: 5, picture: false })).view, 'image')
})
