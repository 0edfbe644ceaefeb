import { randomBytes } from 'node:crypto'
import fc from 'fast-check'
import t from 'tap'
import { SEED } from '../faults/support.js'
import { allPages, longCsv, sessionBox } from '../support/session.js'

const { session, add } = await sessionBox(t)

const ENCODERS = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a BOM': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
}

const view = async (name, data, options) => session.read((await add(name, data)).id, options)
const pagesOf = (id, length) =>
  allPages(async (offset) => (await session.read(id, { offset, length })).content)

t.test('the first block is durable, which holds no content', async (t) => {
  const attachment = await add('a.txt', 'some words')
  const { content, durable } = await session.read(`attachment:${attachment.id}`)
  t.strictSame(durable, { attachment, view: 'text', format: 'text', offset: 0, length: 10, untrusted: true })
  t.strictSame(content, [
    { type: 'text', text: JSON.stringify(durable) },
    { type: 'text', text: 'some words' },
  ])
})

for (const [encoding, encode] of Object.entries(ENCODERS)) {
  t.test(encoding, async (t) => {
    t.equal((await view('a.txt', encode('naïve €5'))).content[1].text, 'naïve €5')
    for (const text of [randomBytes(150_000).toString('hex'), '漢字'.repeat(50_000), longCsv(4000)]) {
      const { id, size } = await add('long.txt', encode(text))
      const pages = await pagesOf(id)
      t.ok(pages.map((page) => page.text).join('') === text, 'the pages rejoin')
      t.ok(pages.every((page) => page.text.isWellFormed() && Buffer.byteLength(page.text) <= 32_000))
      t.ok(
        pages.slice(0, -1).every((page) => Buffer.byteLength(page.text) > 31_996 && page.reason.includes(id)),
      )
      t.ok(
        pages.every((page) => page.offset + page.length === (page.next ?? size)),
        "offsets count the file's bytes",
      )
    }
  })
}

t.test('pages of any length advance and rejoin', async (t) => {
  const text = fc
    .string({ unit: fc.constantFrom('a', 'é', '\n', '漢', '🙂', '\ufeff') })
    .map((rest) => `x${rest}`)
  const encoder = fc.constantFrom(...Object.values(ENCODERS))
  const rejoins = fc.asyncProperty(
    text,
    encoder,
    fc.integer({ min: 1, max: 9 }),
    async (text, encode, length) => {
      const pages = await pagesOf((await add('a', encode(text))).id, length)
      return pages.map((page) => page.text).join('') === text
    },
  )
  await t.resolves(fc.assert(rejoins, { seed: SEED, numRuns: 60 }))
})

t.test('offsets and lengths', async (t) => {
  const wrong = [
    ...[2, 6, -1, 0.5, '1'].map((offset) => ['a🙂', { offset }]),
    ...[1, 3, 6].map((offset) => [ENCODERS['UTF-16LE']('a🙂'), { offset }]),
    ['a', { length: 0 }],
  ]
  for (const [data, options] of wrong) await t.rejects(view('a', data, options), { code: 'bad_request' })
  t.has((await view('a', 'a🙂', { offset: 5 })).durable, { view: 'text', length: 0, next: undefined })
  t.equal((await view('a', 'x'.repeat(40_000), { length: 1e6 })).durable.next, 32_000)
})

t.test('a signature alone proves nothing', async (t) => {
  const svg = '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
  for (const text of [
    'BMW,Audi\n1,2\n',
    'GIFT,price\nmug,4\n',
    'GIF89a is a format',
    'MZ,TZ\n',
    '%PDF-1.4 is old',
    svg,
    '<!--ftypavif--><svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
  ]) {
    t.equal((await view('picture.png', text)).content[1]?.text, text)
  }
})

t.test('summaries say why, and how to save the file', async (t) => {
  const windows1252 = Buffer.from('6e61ef7665208035', 'hex')
  for (const [name, data, reason] of [
    ['a.txt', windows1252, /not UTF-8/],
    ['cars.csv', Buffer.concat([Buffer.from('BMW,'), windows1252]), /not UTF-8/],
    ['gifts.csv', Buffer.concat([Buffer.from('GIFT,'), windows1252]), /not UTF-8/],
    ['cut.txt', Buffer.from('a€').subarray(0, 3), /not UTF-8/],
    ['odd.txt', ENCODERS['UTF-16LE']('ab').subarray(0, 5), /not valid UTF-16/],
    ['bare.txt', Buffer.from('abc', 'utf16le'), /NUL/],
    ['a.pdf', '%PDF-1.4\n1 0 obj\n<<>>\nendobj\n', /PDF/],
    ['a.txt', Buffer.from('SQLite format 3\0'.padEnd(100, '\0')), /application\/x-sqlite3/],
    ['a.txt', '', /empty/],
    ['a.png', '', /empty/],
    ['a.txt', '\ufeff', /empty/],
  ]) {
    const { content, durable } = await view(name, data)
    const { id } = durable.attachment
    t.match(durable, { view: 'summary', reason }, name)
    t.match(
      durable.reason,
      `write_attachment {"target":"~/memory/attachments/${id.slice(0, 12)}/","fromAttachment":"${id}"}`,
    )
    t.equal(content.length, 1)
  }
})
