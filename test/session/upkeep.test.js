import { existsSync, readdirSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { storedSessions } from '../../dist/session/all-sessions.js'
import { createSession } from '../../dist/session/session.js'
import { startMcp } from '../support/mcp.js'
import { sessionBox } from '../support/session.js'

t.test('a stray file or a damaged state among the uploads loses only that upload', async (t) => {
  const { session, open, add, folder } = await sessionBox(t)
  const begin = async () => (await session.beginFileUpload({ size: 0, target: { name: 'a' } })).uploadId
  const sound = await begin()
  writeFileSync(join(folder, '.uploads/.DS_Store'), '')
  for (const damage of ['{"size":', 'null', '{"expiresAtMs":9e15}']) {
    const uploadId = await begin()
    writeFileSync(join(folder, '.uploads', uploadId, 'state'), damage)
    await open()
    await t.rejects(session.commitFileUpload({ uploadId }), { code: 'not_found' })
  }
  t.strictSame(readdirSync(join(folder, '.uploads')).sort(), ['.DS_Store', sound])
  await add('b', 'b')
  t.has(await session.commitFileUpload({ uploadId: sound }), { size: 0 })
  await session.destroy()
  t.notOk(existsSync(folder))
})

t.test('long texts have a quota of their own, and the oldest go first', async (t) => {
  const { stateDir } = await sessionBox(t)
  const limits = { maxFiles: 1, maxMessageTexts: 3, maxMessageTextBytes: 10 }
  const session = await createSession({ sessionId: 'chat', stateDir, limits })
  const ids = {}
  const keep = async (text) => (ids[text] = (await session.keepText({ name: 'message.txt', text })).id)
  async function readable() {
    const results = await Promise.allSettled(Object.values(ids).map((id) => session.read(id)))
    return results.flatMap(({ value }) => value?.content[1].text ?? [])
  }
  for (const text of ['a', 'b', 'c', 'a', 'd']) await keep(text)
  t.strictSame(await readable(), ['a', 'c', 'd'], 'one that is kept again is new again')
  const kept = await session.keep(ids.c)
  await keep('nine long')
  t.strictSame(await readable(), ['c', 'd', 'nine long'])
  t.strictSame(await session.list(), [kept])
  await t.rejects(keep('past the quota'), { code: 'storage_full' })
  await session.remove(ids.d)
  t.strictSame(await readable(), ['c', 'nine long'])
})

t.test('prune removes idle sessions, and releases their addresses', async (t) => {
  const box = await sessionBox(t)
  const daemon = await box.serve()
  const prune = (time) => box.run(['session', 'prune', '--older-than', time, '--json'])
  const sessions = async () => (await storedSessions(box.stateDir)).map(({ sessionId }) => sessionId).sort()
  const [ended, running] = await Promise.all(
    ['ended', 'running'].map((id) => startMcp(t, box, ['--session', id])),
  )
  await Promise.all([ended.call('list'), running.call('list')])
  await ended.close()
  const lastWeek = new Date(Date.now() - 7 * 86_400_000)
  for (const sessionId of ['ended', 'idle', 'read', 'running']) {
    const session = await box.open({ sessionId })
    const { id } = await session.add({ name: 'a', data: Buffer.from('abc') })
    utimesSync(join(box.folder, '..', sessionId), lastWeek, lastWeek)
    if (sessionId === 'read') await session.read(id)
  }

  t.equal((await prune('1d')).stdout, '{"session":"idle","files":1,"size":3,"addressReleased":false}\n')
  t.strictSame((await prune('0')).stdout.trim().split('\n').map(JSON.parse), [
    { session: 'ended', files: 1, size: 3, addressReleased: true },
    { session: 'read', files: 1, size: 3, addressReleased: false },
  ])
  await running.close()
  await daemon.stop()
  t.match(await prune('0'), { code: 1, stderr: /1 of the idle sessions stay/ })
  t.strictSame(await sessions(), ['running'])
})
