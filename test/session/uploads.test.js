import fs, { readFileSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import t from 'tap'
import { filesIn, sessionBox, sha256 } from '../support/session.js'

async function begin(session, size, target = { name: 'a.txt' }) {
  const { uploadId } = await session.beginFileUpload({ size, target })
  return {
    append: (offset, text, by = session) =>
      by.appendFileUploadChunk({ uploadId, offset, data: Buffer.from(text) }),
    commit: (hash, by = session) => by.commitFileUpload({ uploadId, sha256: hash }),
    abort: (by = session) => by.abortFileUpload({ uploadId }),
  }
}

t.test('chunks and commits repeat safely, also after a restart', async (t) => {
  const { session, open, folder } = await sessionBox(t, { limits: { maxChunkBytes: 4 } })
  const upload = await begin(session, 6)
  t.strictSame(await Promise.all([upload.append(0, 'abc'), upload.append(0, 'abc')]), [
    { size: 3 },
    { size: 3 },
  ])
  for (const [offset, text] of [
    [0, 'abX'],
    [4, 'e'],
    [2, 'cd'],
  ]) {
    await t.rejects(upload.append(offset, text), { code: 'conflict', message: /size=3/ })
  }
  await t.rejects(upload.append(3, 'defg'), { code: 'payload_too_large', message: /declared/ })
  await t.rejects(upload.append(3, 'defgh'), { code: 'payload_too_large', message: /maxChunkBytes/ })
  await t.rejects(upload.append(3, ''), { code: 'bad_request' })
  await t.rejects(upload.commit(sha256('abc')), { code: 'conflict', message: /size=3/ })
  await t.rejects(upload.append(3, 'def', await open({ sessionId: 'other' })), { code: 'not_found' })
  t.strictSame(await session.list(), [])

  const restarted = await open()
  t.strictSame(await upload.append(3, 'def', restarted), { size: 6 })
  t.strictSame(await upload.append(0, 'abc', restarted), { size: 6 })
  await t.rejects(upload.commit('ABC'), { code: 'bad_request' })
  const record = await upload.commit(sha256('abcdef'), restarted)
  t.has(record, { id: sha256('abcdef'), name: 'a.txt', size: 6, mediaType: 'text/plain' })
  await t.rejects(upload.commit(sha256('other')), { code: 'integrity' })
  t.strictSame(await upload.commit(sha256('abcdef')), record)
  t.strictSame(await session.list(), [record])
  t.equal((await session.read(record.id)).content[1].text, 'abcdef')
  t.notMatch(filesIn(folder).join(), /data|finished/)
})

t.test('a wrong hash and an abort both discard the upload', async (t) => {
  const { session, folder } = await sessionBox(t)
  const [wrong, aborted] = [await begin(session, 1), await begin(session, 1)]
  await wrong.append(0, 'a')
  await t.rejects(wrong.commit(sha256('b')), { code: 'integrity' })
  await aborted.abort()
  for (const upload of [wrong, aborted]) {
    await t.rejects(upload.commit(sha256('a')), { code: 'not_found' })
    await t.rejects(upload.abort(), { code: 'not_found' })
  }
  await t.rejects(session.abortFileUpload({ uploadId: '..' }), { code: 'not_found' })
  t.strictSame(filesIn(folder), ['.lock'])
})

t.test('into memory', async (t) => {
  const { session, memory } = await sessionBox(t, { limits: { maxFileBytes: 1 } })
  const path = join(memory, 'a/b.txt')
  async function upload(text, target) {
    const upload = await begin(session, text.length, target)
    await upload.append(0, text)
    return upload
  }
  const first = await upload('one', { memoryPath: '~/memory/a/b.txt' })
  t.strictSame(filesIn(memory), [])
  t.strictSame(await first.commit(sha256('one')), { path, size: 3 })
  t.strictSame(await first.commit(sha256('one')), { path, size: 3 })
  await t.rejects((await upload('two', { memoryPath: 'a/b.txt' })).commit(), { code: 'conflict' })
  await (await upload('three', { memoryPath: 'a/b.txt', overwrite: true })).commit()
  t.equal(readFileSync(path, 'utf8'), 'three')
  t.has(await (await begin(session, 0, { memoryPath: 'empty' })).commit(sha256('')), { size: 0 })
  t.strictSame(await session.list(), [])
  for (const target of [{ memoryPath: 'a/' }, { memoryPath: 'a', name: 'a' }, {}, null]) {
    await t.rejects(begin(session, 1, target), { code: 'bad_request' })
  }
})

t.test('a commit that a full session refuses can be sent again', async (t) => {
  const { session, add } = await sessionBox(t, { limits: { maxFiles: 1 } })
  const upload = await begin(session, 1)
  await upload.append(0, 'a')
  const { id } = await add('b', 'b')
  await t.rejects(upload.commit(), { code: 'storage_full' })
  await session.remove(id)
  const record = await upload.commit()
  t.equal(record.id, sha256('a'))
  await session.remove(record.id)
  await t.rejects(upload.commit(), { code: 'not_found' }, 'no record of a file that was removed')
})

t.test('eight may be open, each for an hour after its last chunk', async (t) => {
  let now = Date.now()
  t.capture(Date, 'now', () => now)
  const { session, open, folder } = await sessionBox(t)
  const uploads = await Promise.all(Array.from({ length: 8 }, () => begin(session, 2)))
  await t.rejects(begin(session, 2), { code: 'storage_full', message: /commit or abort/ })
  now += 3_599_000
  await uploads[0].append(0, 'a')
  now += 3_599_000
  await t.rejects(uploads[1].append(0, 'a'), { code: 'not_found' })
  await uploads[0].append(1, 'b')
  t.match(await begin(session, 2), { append: Function }, 'expired ones no longer count')
  now += 3_600_000
  await open()
  t.strictSame(filesIn(folder), ['.lock'], 'opening the session clears them')
})

t.test('a commit works where there are no hard links', async (t) => {
  const { session, memory } = await sessionBox(t)
  const { link } = fs.promises
  t.teardown(() => ((fs.promises.link = link), syncBuiltinESMExports()))
  fs.promises.link = () => Promise.reject(Object.assign(new Error('not permitted'), { code: 'EPERM' }))
  syncBuiltinESMExports()
  for (const target of [{ name: 'a.txt' }, { memoryPath: 'a.txt' }]) {
    const upload = await begin(session, 3, target)
    await upload.append(0, 'abc')
    await upload.commit()
  }
  t.equal((await session.read(sha256('abc'))).content[1].text, 'abc')
  t.equal(readFileSync(join(memory, 'a.txt'), 'utf8'), 'abc')
})
