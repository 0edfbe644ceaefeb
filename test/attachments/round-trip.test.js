import { isUtf8 } from 'node:buffer'
import { randomBytes } from 'node:crypto'
import fc from 'fast-check'
import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { http, must, openHarness, openSession, sha256 } from '../support/wire.js'

const box = sandbox(t)
await box.serve()
const harness = await openHarness(box.sockets)
const [alice, bob] = await harness.joinAll('alice', 'bob')
await openSession(box.sockets, 'carol')

function* cut(bytes, sizes) {
  for (let offset = 0, turn = 0; offset < bytes.length; turn++) {
    yield [offset, bytes.subarray(offset, (offset += sizes[turn % sizes.length]))]
  }
}

async function sendInChunks(bytes, sizes) {
  for (const [offset, chunk] of cut(bytes, sizes)) must(await alice.chunk('u', offset, chunk))
  const { attachment } = must(await alice.call('attach', { upload: 'u', name: 'f', sha256: sha256(bytes) }))
  const { message_id } = must(await alice.send('bob', [attachment]))
  must(await bob.call('ack', { message_id }))
  return message_id
}

const sizes = (min, max) => fc.array(fc.integer({ min, max }), { minLength: 1, maxLength: 6 })
const text = fc.string({ unit: 'binary', minLength: 1, maxLength: 20 }).map((value) => Buffer.from(value))
const anyBytes = fc.oneof(
  text,
  fc.uint8Array({ minLength: 1, maxLength: 60 }).map((bytes) => Buffer.from(bytes)),
  fc
    .tuple(text, fc.constantFrom([0xe2, 0x82], [0x80], [0xed, 0xa0, 0x80]))
    .map(([head, tail]) => Buffer.concat([head, Buffer.from(tail)])),
)

t.test('any bytes in any chunking read back exactly under any paging', async (t) => {
  const property = fc.asyncProperty(anyBytes, sizes(1, 9), sizes(1, 9), async (bytes, chunks, pages) => {
    const id = await sendInChunks(bytes, chunks)
    const { encoding } = await bob.read(id)
    return (
      (await bob.readAll(id, 0, pages)).equals(bytes) && encoding === (isUtf8(bytes) ? 'utf-8' : 'base64')
    )
  })
  await t.resolves(fc.assert(property, { seed: 2, numRuns: 80 }))
})

t.test('so do files of many rows', async (t) => {
  const long = fc
    .tuple(anyBytes, fc.integer({ min: 250_000, max: 900_000 }))
    .map(([unit, size]) => Buffer.alloc(size - (size % unit.length), unit))
  const property = fc.asyncProperty(
    long,
    sizes(50_000, 290_000),
    sizes(20_000, 70_000),
    async (bytes, chunks, pages) =>
      (await bob.readAll(await sendInChunks(bytes, chunks), 0, pages)).equals(bytes),
  )
  await t.resolves(fc.assert(property, { seed: 3, numRuns: 8 }))
})

t.test('a stream of any size, however it is cut, downloads whole and by Range', async (t) => {
  for (const size of [0, 1, 2 ** 18, 2 ** 20 - 1, 2 ** 20, 2 ** 20 + 1, 3 * 2 ** 20 + 12_345]) {
    const bytes = randomBytes(size)
    const body = [...cut(bytes, [70_001, 13, 1_500_000])].map(([, piece]) => piece)
    const { json: ref } = await http(box.sockets.http, 'POST', '/v1/attachments?name=f', { body })
    t.hasStrict(ref, { size, sha256: sha256(bytes) })
    const get = async (headers) =>
      (await http(box.sockets.http, 'GET', `/v1/attachments/${ref.sha256}`, { headers })).bytes
    t.ok((await get()).equals(bytes), `${size} bytes`)
    const first = Math.floor(size / 3)
    t.ok((await get({ range: `bytes=${first}-${2 * first}` })).equals(bytes.subarray(first, 2 * first + 1)))
  }
})
