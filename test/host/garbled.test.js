import fc from 'fast-check'
import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { http, must, openHarness } from '../support/wire.js'

const box = sandbox(t)
const daemon = await box.serve()
const alice = await (await openHarness(box.sockets)).join('alice')
const ref = await alice.attach('é.txt', 'été')
const { message_id } = must(await alice.send('alice', [ref]))
const reply = must(await alice.reply(message_id, [ref])).reply.pushedMessageId

const odd = fc.oneof(
  fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }),
  fc.constantFrom(undefined, '', '\0', '\ud800', '/', 'x'.repeat(5000), -1, 0.5, 2 ** 31, 2 ** 53 - 1, 1e300),
)

/** A sound request with one field changed. */
const garbled = (requests) =>
  fc.tuple(fc.constantFrom(...requests), fc.nat(), odd).map(([[name, fields], pick, value]) => {
    const keys = Object.keys(fields)
    return [name, { ...fields, [keys[pick % keys.length]]: value }]
  })

t.test('no value in any field of a frame is an internal error', async (t) => {
  const frames = garbled([
    ['attach', { name: 'a', data: 'YQ==', media_type: 'a/b' }],
    ['attach', { name: 'a', path: `${box.dir}/absent` }],
    ['attach', { upload: 'u', offset: 0, data: 'YQ==' }],
    ['attach', { upload: 'u', name: 'a', sha256: ref.sha256 }],
    ['read_attachment', { message_id, index: 0, offset: 0, length: 1 }],
    ['read_attachment', { sha256: ref.sha256, offset: 0, as_agent: '' }],
    ['list_attachments', { message_id, limit: 1, cursor: '9' }],
    ['send', { to: 'alice', text: 'x', attachments: [ref], idempotency_key: 'k' }],
    ['reply', { message_id, text: 'x', attachments: [ref], idempotency_key: 'k' }],
    ['replies', { message_id, after: 0 }],
    ['list', { name: 'a', node: undefined, status: 'inactive', within: 1 }],
    ['register', { session: 'other', reclaim: undefined }],
  ])
  const property = fc.asyncProperty(
    frames,
    async (frame) => (await alice.call(...frame)).error !== 'internal',
  )
  await t.resolves(fc.assert(property, { seed: 5, numRuns: 2000 }))
})

t.test('nor is any value in a query or a header', async (t) => {
  const requests = garbled([
    ['POST /v1/attachments', { name: 'a', from: 'ci', media_type: 'a/b', sha256: undefined }],
    [`GET /v1/messages/${reply}/attachments/0`, { offset: 0, length: 1 }],
  ])
  const ranges = fc.string({ unit: fc.constantFrom(...'0129-, =', '9'.repeat(400)) })
  const property = fc.asyncProperty(requests, ranges, async ([request, query], range) => {
    const [method, path] = request.split(' ')
    const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined))
    const answers = [
      await http(box.sockets.http, method, `${path}?${search}`),
      await http(box.sockets.http, 'GET', `/v1/messages/${reply}/attachments/0`, {
        headers: { range: `bytes=${range}` },
      }),
    ]
    return answers.every(({ status }) => status < 500)
  })
  await t.resolves(fc.assert(property, { seed: 6, numRuns: 300 }))
  t.notMatch(daemon.stderr, /"level":50/)
})
