import { createReadStream, existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import t from 'tap'
import { filesIn, mockKubo, sample, sessionBox, sha256 } from '../support/session.js'

t.test('a file is its bytes and its record, under its hash, in a private folder', async (t) => {
  const { session, folder, add, open } = await sessionBox(t)
  t.notOk(existsSync(folder), 'opening makes no folder')
  const record = await add('D:\\drafts\\plan.md', '# Plan\n')
  const id = sha256('# Plan\n')
  t.strictSame(record, {
    id,
    name: 'plan.md',
    size: 7,
    mediaType: 'text/markdown',
    createdAt: record.createdAt,
  })
  t.ok(Math.abs(record.createdAt - Date.now() / 1000) < 120, 'epoch seconds')
  t.equal(readFileSync(join(folder, `${id}.bin`), 'utf8'), '# Plan\n')
  t.has(JSON.parse(readFileSync(join(folder, `${id}.json`))), record)
  t.equal(statSync(folder).mode & 0o777, 0o700)
  t.equal(statSync(join(folder, `${id}.bin`)).mode & 0o777, 0o600)
  t.strictSame(await add('again.txt', '# Plan\n'), record, 'the same bytes keep their first record')

  const later = await (
    await open()
  ).add({ name: 'b', mediaType: 'Text/CSV; x=y', data: Readable.from(['a,', 'b']) })
  t.has(later, { id: sha256('a,b'), mediaType: 'text/csv' })
  t.strictSame(await session.list(), [record, later], 'sees what another added, in order')

  await session.remove(`attachment:${id}`)
  t.strictSame(filesIn(folder), ['.lock', `${later.id}.bin`, `${later.id}.json`])
  await t.rejects(session.remove(id), { code: 'not_found' })
  await session.destroy()
  t.notOk(existsSync(folder))
  t.strictSame(await session.list(), [])
})

t.test('adding by path', async (t) => {
  const { session, dir } = await sessionBox(t)
  writeFileSync(join(dir, 'Shot 9.41\u202fAM.png'), 'x')
  writeFileSync(join(dir, 'cafe\u0301.md'), 'y')
  t.has(await session.add({ path: join(dir, 'cafe\u0301.md') }), { name: 'café.md', size: 1 })
  t.has(await session.add({ path: join(dir, 'Shot 9.41\u202fAM.png'), name: 'a.txt' }), { name: 'a.txt' })
  for (const [typed, message] of [
    ['Shot 9.41 AM.png', /Shot 9\.41\u202fAM\.png/],
    ['café.md', /cafe\u0301\.md/],
    ['nothing.txt', /does not exist/],
  ]) {
    await t.rejects(session.add({ path: join(dir, typed) }), { code: 'bad_request', message })
  }
})

t.test('limits', async (t) => {
  const { session, folder, dir, add } = await sessionBox(t, { limits: { maxFileBytes: 10, maxFiles: 2 } })
  const endless = (async function* () {
    for (;;) yield Buffer.alloc(4)
  })()
  writeFileSync(join(dir, 'big'), Buffer.alloc(11))
  await t.rejects(add('a', Buffer.alloc(11)), { code: 'payload_too_large', message: /maxFileBytes/ })
  await t.rejects(session.add({ name: 'a', data: endless }), { code: 'payload_too_large' })
  await t.rejects(session.add({ path: join(dir, 'big') }), { code: 'payload_too_large' })
  t.strictSame(filesIn(folder), [])

  const first = await add('a', Buffer.alloc(10))
  await add('empty', '')
  await t.rejects(add('c', 'c'), { code: 'storage_full', message: /session rm ID/ })
  t.strictSame(await add('a again', Buffer.alloc(10)), first)
  await session.remove(first.id)
  t.has(await add('c', 'c'), { name: 'c' })
})

t.test('the default limits', async (t) => {
  const { session, add } = await sessionBox(t)
  const begin = (size, target) => session.beginFileUpload({ size, target })
  await t.rejects(begin(100 * 2 ** 20 + 1, { name: 'a' }), { code: 'payload_too_large' })
  await t.rejects(begin(2 ** 31 + 1, { memoryPath: 'a' }), { code: 'payload_too_large' })
  await begin(100 * 2 ** 20, { name: 'a' })
  const { maxChunkBytes, expiresAt } = await begin(2 ** 31, { memoryPath: 'a' })
  t.equal(maxChunkBytes, 8 * 2 ** 20)
  t.ok(Math.abs(expiresAt - 3600 - Date.now() / 1000) < 120)

  const ids = []
  for (let n = 0; n < 200; n++) ids.push((await add('n', `${n}`)).id)
  await t.rejects(add('n', 'one more'), { code: 'storage_full' })
  t.equal((await session.describe(ids.slice(0, 16))).attachments.length, 16)
  await t.rejects(session.describe(ids.slice(0, 17)), { code: 'bad_request' })
})

t.test('wrong calls are bad_request', async (t) => {
  const { session, open, dir, folder } = await sessionBox(t)
  const calls = [
    ...['', '..', 'a/b', 'x'.repeat(129), undefined].map((sessionId) => () => open({ sessionId })),
    ...['', 'abc', `../other/${sha256('')}`, sha256('').toUpperCase(), 7].map((id) => () => session.read(id)),
    () => open({ limits: { maxFile: 1 } }),
    () => open({ limits: { maxFiles: '1' } }),
    () => session.add({ name: 'a' }),
    () => session.add({ name: 'a', data: 'text' }),
    () => session.add({ data: Buffer.from('a') }),
    () => session.add({ name: '..', data: Buffer.from('a') }),
    () => session.add({ name: 'a', mediaType: 'png', data: Buffer.from('a') }),
    () => session.describe(sha256('')),
    () => session.write('~/memory/', {}),
  ]
  for (const call of calls) await t.rejects(call(), { code: 'bad_request' }, String(call))
  await t.rejects(session.add({ name: 'a', data: createReadStream(join(dir, 'absent')) }), /ENOENT/)
  t.strictSame(filesIn(folder), [], 'a stream that fails leaves nothing')
})

t.test('describe keeps the order, holds no content, and marks what is gone', async (t) => {
  const { session, add } = await sessionBox(t)
  const [a, b] = [await add('a.txt', 'secret a'), await add('b.txt', 'secret b')]
  const gone = sha256('gone')
  const { text, attachments } = await session.describe([
    `attachment:${b.id}`,
    { id: gone, name: 'old.txt' },
    { id: a.id, name: 'x"\n[attachment] y.txt' },
    gone,
  ])
  t.strictSame(attachments, [
    b,
    { id: gone, name: 'old.txt', unavailable: true },
    { ...a, name: 'x[attachment] y.txt' },
    { id: gone, unavailable: true },
  ])
  const lines = text.split('\n')
  t.match(lines.pop(), /read_attachment/)
  t.strictSame(lines, [
    `[attachment] id=attachment:${b.id} name="b.txt" size=8 type=text/plain`,
    `[attachment] id=attachment:${gone} name="old.txt" is unavailable`,
    `[attachment] id=attachment:${a.id} name="x[attachment] y.txt" size=8 type=text/plain`,
    `[attachment] id=attachment:${gone} is unavailable`,
  ])
  t.notMatch(text, /secret/)
  t.strictSame(await session.describe([]), { text: '', attachments: [] })
})

t.test("one session can't reach another's files", async (t) => {
  const { add, open, folder, dir, memory } = await sessionBox(t)
  const { id } = await add('a.txt', 'private')
  const other = await open({ sessionId: 'other' })
  t.strictSame(await other.list(), [])
  await t.rejects(other.read(id), { code: 'not_found' })
  await t.rejects(other.keep(id), { code: 'not_found' })
  await t.rejects(other.remove(id), { code: 'not_found' })
  await t.rejects(other.write('~/memory/', { fromAttachment: id }), { code: 'not_found' })
  t.strictSame((await other.describe([id])).attachments, [{ id, unavailable: true }])
  symlinkSync(join(folder, `${id}.bin`), join(dir, 'link'))
  await t.rejects(other.add({ path: join(dir, 'link') }), { code: 'denied' })
  t.strictSame(filesIn(memory), [])
})

t.test('add and read leave memory empty and ask nothing of Kubo', async (t) => {
  const { kuboApi, requests } = await mockKubo(t, (response) => response.end())
  const { session, add, memory } = await sessionBox(t, { publish: { kuboApi } })
  const views = []
  for (const data of ['text', Buffer.alloc(9), sample('red-then-blue.gif')]) {
    views.push((await session.read((await add('file', data)).id)).durable.view)
  }
  t.strictSame(views, ['text', 'summary', 'image'])
  t.notOk(existsSync(memory))
  t.strictSame(requests, [])
})

t.test('damage from outside is reported, and adding the file again mends it', async (t) => {
  const { session, add, folder, memory } = await sessionBox(t)
  const [a, b] = [await add('a.txt', 'good'), await add('b.txt', 'other')]
  for (const damage of ['evil', 'cut']) {
    writeFileSync(join(folder, `${a.id}.bin`), damage)
    await t.rejects(session.read(a.id), { code: 'integrity' })
    await t.rejects(session.write('~/memory/', { fromAttachment: a.id }), { code: 'integrity' })
  }
  t.strictSame(filesIn(memory), [])
  writeFileSync(join(folder, `${a.id}.json`), '{"id":')
  t.strictSame(await session.list(), [b])
  await add('a.txt', 'good')
  t.equal((await session.read(a.id)).content[1].text, 'good')
})
