// What a model with no shell does with the files that it is sent: each job in three calls and 8,000 bytes of text.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import sharp from 'sharp'
import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { docx, longPdf, PDF_SENTENCE, pptx, tallScreenshot, workbook } from '../support/documents.js'
import { startMcp } from '../support/mcp.js'
import { flat, numberedLines } from '../support/reading.js'

const box = sandbox(t)
await box.serve(['--max-attachment-bytes=64MiB'])

const passing = (n) => `2026-01-02T10:00:00Z [info] module ${n} compiled, and its tests passed`
const third = numberedLines(190_000, passing)
const log = `${third}${third}running checkout\nFAILED: expected 3, got 4\n  at cart.js:17\n${third}`
const FILES = {
  'build.log': log,
  'build.log.gz': gzipSync(log, { level: 1 }),
  'terms.pdf': longPdf(30),
  'sales.xlsx': await workbook({
    Sales: Array.from({ length: 3000 }, (_, row) => [`shop ${row + 1}`, row * 7]),
  }),
  'plan.docx': await docx([
    ...Array(900).fill('Filler that goes on for a while.'),
    '# Risks',
    'The lease ends in May.',
  ]),
  'talk.pptx': await pptx([{ title: 'Welcome' }, { title: 'Budget', notes: 'Mention the hiring freeze.' }]),
  'page.png': await tallScreenshot(),
}
for (const [name, data] of Object.entries(FILES)) writeFileSync(join(box.dir, name), data)
mkdirSync(join(box.dir, 'results'))
for (let n = 1; n <= 60; n++) {
  writeFileSync(
    join(box.dir, `results/${n}.txt`),
    `${numberedLines(200, passing)}${n === 41 ? 'FAILED: timeout' : 'ok'}\n`,
  )
}

const model = await startMcp(t, box, ['--as', 'bob'])
const NAMES = [...Object.keys(FILES), 'results']
await model.call('send', { to: 'bob', text: 'Have a look.', attachments: NAMES.map((path) => ({ path })) })
const [{ message_id }] = (await model.call('inbox')).messages

function job(name, fileName, work) {
  t.test(name, async (t) => {
    const results = []
    const tool = (tool) => async (input) => {
      results.push(await model.content(tool, { message_id, index: NAMES.indexOf(fileName), ...input }))
      return flat(results.at(-1))
    }
    await work(t, {
      read: tool('read_attachment'),
      search: tool('search_attachment'),
      write: tool('write_attachment'),
    })
    t.ok(results.length <= 3)
    t.ok(
      Buffer.byteLength(
        results
          .flat()
          .map(({ text }) => text)
          .join(''),
      ) <= 8000,
    )
  })
}

for (const name of ['build.log', 'build.log.gz']) {
  job(`the failure in ${name}`, name, async (t, { search }) => {
    const { text } = await search({ pattern: 'FAILED' })
    t.strictSame(text.split('\n').slice(1, 4), [
      '380001-running checkout',
      '380002:FAILED: expected 3, got 4',
      '380003-  at cart.js:17',
    ])
  })
}

job('a sentence in a PDF, and its page as a picture', 'terms.pdf', async (t, { search, read }) => {
  const { text } = await search({ pattern: 'warranty' })
  t.ok(text.startsWith('[page 22]\n') && text.includes(`\n20:${PDF_SENTENCE}\n`))
  const { width, height } = await sharp((await read({ page: 22, picture: true })).image).metadata()
  t.ok(width >= 1000 && height > width)
})

job('a cell of a workbook', 'sales.xlsx', async (t, { search, read }) => {
  t.equal(
    (await search({ pattern: '^shop 2500,', context: 0 })).text,
    '[sheet Sales]\n2500:shop 2500,17493\n',
  )
  t.equal((await read({ sheet: 'Sales', lines: '17' })).text, '17:shop 17,112\n')
})

job('a heading of a docx', 'plan.docx', async (t, { search }) => {
  t.match((await search({ pattern: '^#+ ' })).text, /:# Risks\n.*-The lease ends in May\.\n$/s)
})

job("a slide's notes", 'talk.pptx', async (t, { search, read }) => {
  t.match((await search({ pattern: 'budget' })).text, /^\[page 2\]\n/)
  t.match((await read({ page: 2 })).text, /Mention the hiring freeze\./)
})

job('the failing result in a folder', 'results', async (t, { search, write }) => {
  t.match(
    (await search({ pattern: 'fail' })).text,
    /^\[member 41\.txt\]\n199-.*\n200-.*\n201:FAILED: timeout\n$/,
  )
  const { path } = await write({ target: '~/memory/', member: '41.txt' })
  t.ok(readFileSync(path).equals(readFileSync(join(box.dir, 'results/41.txt'))))
})

job('the bottom of a tall screenshot', 'page.png', async (t, { read }) => {
  const { pages } = await read({})
  const { data, info } = await sharp((await read({ page: pages })).image)
    .raw()
    .toBuffer({ resolveWithObject: true })
  t.equal(info.width, 1440, 'at full size')
  t.strictSame([...data.subarray(-info.channels).subarray(0, 3)], [255, 0, 0], 'it ends in the red bar')
})

t.test('one search covers the whole message', async (t) => {
  const { text, matches, reason } = flat(
    await model.content('search_attachment', { message_id, pattern: 'FAILED|freeze', context: 0 }),
  )
  t.strictSame(text.match(/^\[.*/gm), [
    '[file 0]',
    '[file 1]',
    '[file 5]',
    '[page 2]',
    '[file 7]',
    '[member 41.txt]',
  ])
  t.equal(matches, 4)
  t.match(reason, /Not searched: file 6: It is an image/)
})

t.test("an id decides beside a place, and a message's id is taken as one", async (t) => {
  const { id } = (await model.call('read_attachment', { id: message_id, index: 2, length: 1 })).attachment
  t.equal(
    (await model.call('read_attachment', { id, message_id, index: 0, length: 1 })).attachment.name,
    'terms.pdf',
  )
})

t.test("the four tools' definitions are small", async (t) => {
  const own = (await model.client.listTools()).tools.filter(({ name }) =>
    /^(read|search|list|write)_attachment/.test(name),
  )
  t.equal(own.length, 4)
  t.ok(JSON.stringify(own).length <= 6000)
})
