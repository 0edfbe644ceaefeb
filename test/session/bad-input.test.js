// Files made to exhaust a reader, given to an MCP server that has little memory.
import { deflateRawSync, gzipSync } from 'node:zlib'
import t from 'tap'
import { memoryCap } from '../support/daemon.js'
import { zipOf } from '../support/documents.js'
import { startMcp } from '../support/mcp.js'
import { flat, tarOf } from '../support/reading.js'
import { filesIn, sessionBox } from '../support/session.js'

const MIB = 2 ** 20
const box = await sessionBox(t)
const model = await startMcp(t, box, ['--session', 'chat'], { under: ['prlimit', memoryCap(400)] })

async function call(tool, data, input) {
  const { id } = await box.add('file', data)
  return flat(await model.content(tool, { id, ...input }))
}

/** Gzip files in a row are one gzip file. */
const repeatedGzip = (part, times) => Buffer.concat(Array(times).fill(gzipSync(part)))

/** A zip of one deflated member, which claims to expand to `size` bytes. */
async function zipClaiming(size, content) {
  const zip = await zipOf({ a: deflateRawSync(content) }, { compress: false })
  const entry = zip.lastIndexOf('PK\x01\x02')
  zip.writeUInt16LE(8, entry + 10)
  zip.writeUInt32LE(size, entry + 24)
  return zip
}

t.test('what expands past the limit', async (t) => {
  const tooFar = { view: 'summary', reason: /expands to more than 1 GiB/ }
  t.match(await call('read_attachment', repeatedGzip(Buffer.alloc(16 * MIB), 4096)), tooFar)
  t.match(await call('search_attachment', await zipClaiming(2 ** 31, 'a'), { pattern: 'a' }), tooFar)
  t.strictSame(filesIn(`${box.folder}/../.converted`), [], 'nothing of it stays on disk')
  for (const size of [10, 2 * MIB]) {
    const lying = await zipClaiming(size, Buffer.alloc(20 * MIB))
    t.match(await call('read_attachment', lying, { member: 'a' }), { view: 'summary', reason: /damaged/ })
  }
})

t.test('a million members', async (t) => {
  const tooMany = { view: 'summary', reason: /more than 100,000 members/ }
  const header = (await tarOf({ a: '' })).subarray(0, 512)
  t.match(
    await call(
      'read_attachment',
      repeatedGzip(Buffer.concat(Array(10_000).fill(header)), process.env.LONG_TESTS ? 100 : 11),
    ),
    tooMany,
  )
  // Only the three records that end a zip64: the count is refused before any entry is read.
  const end = Buffer.alloc(56 + 20 + 22)
  end.write('PK\x06\x06', 0, 'latin1')
  end.writeBigUInt64LE(1_000_000n, 32)
  end.write('PK\x06\x07', 56, 'latin1')
  end.writeBigUInt64LE(4n, 64)
  end.write('PK\x05\x06', 76, 'latin1')
  t.match(await call('read_attachment', Buffer.concat([Buffer.from('PK\x03\x04'), end])), tooMany)
})

t.test('(a+)+$ on a line of 100 MiB, while other calls are answered', async (t) => {
  const { id } = await box.add(
    'line.gz',
    Buffer.concat([repeatedGzip(Buffer.alloc(MIB, 'a'), 100), gzipSync('!\naa\n')]),
  )
  t.match(
    flat(await model.content('read_attachment', { id, tail: 2 })).text,
    /^1:a{2000}… \[cut; offset 2000 reads on\]\n2:aa\n$/,
  )
  let isDone = false
  const asked = { id, pattern: '(a+)+$', context: 0 }
  const searching = model.content('search_attachment', asked).finally(() => (isDone = true))
  let answered = 0
  while (!isDone && answered < 10) answered += (await model.client.listTools(), 1)
  t.equal(answered, 10)
  // However many calls this machine needs, the last one has the line.
  let result = flat(await searching)
  while (result.resume)
    result = flat(await model.content('search_attachment', { ...asked, resume: result.resume }))
  t.has(result, { matches: 1, text: '2:aa\n' })
})

t.test('(a+)+$ gets its true answer on a line that is searched in pieces', async (t) => {
  const result = await call('search_attachment', `${'a'.repeat(MIB)}!\naa\n`, {
    pattern: '(a+)+$',
    context: 0,
  })
  t.has(result, { matches: 1, text: '2:aa\n' })
})
