import {
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { Conversions } from '../../dist/views/cache/conversions.js'
import { Unreadable } from '../../dist/views/tree.js'
import { XmsgError } from '../../dist/wire/errors.js'
import { sandbox, until } from '../support/daemon.js'
import { pdf, zipOf } from '../support/documents.js'
import { flat, numberedLines } from '../support/reading.js'
import { filesIn, sessionBox, sha256 } from '../support/session.js'

async function box(t) {
  const made = await sessionBox(t)
  const kept = join(made.stateDir, 'session-attachments', '.converted')
  const keptData = () =>
    filesIn(kept)
      .filter((name) => name.endsWith('.data'))
      .map((name) => join(kept, name))
  return { ...made, kept, keptData }
}

t.test('a conversion is private, serves other processes, and goes with its file', async (t) => {
  const { session, add, open, kept, keptData } = await box(t)
  const { id } = await add('a.gz', gzipSync('words'))
  await Promise.all([session.read(id), session.read(id)])
  const [path, ...others] = keptData()
  t.strictSame([others, statSync(kept).mode & 0o777, statSync(path).mode & 0o777], [[], 0o700, 0o600])
  const { ino } = statSync(path)
  await (await open()).search(id, { pattern: 'words' })
  t.equal(statSync(path).ino, ino, 'it is not made again')
  await t.rejects((await open({ sessionId: 'other' })).read(id), { code: 'not_found' })

  truncateSync(path, 2)
  t.equal((await session.read(id)).content[1].text, 'words', 'a damaged one is')
  writeFileSync(path, 'torn!')
  utimesSync(path.replace(/data$/, 'json'), 0, 0)
  t.equal((await session.read(id)).content[1].text, 'words', 'and so is one from before the machine started')
  await session.remove(id)
  t.strictSame(filesIn(kept), [])
  await session.read((await add('b.gz', gzipSync('more'))).id)
  await session.destroy()
  t.strictSame(filesIn(kept), [])
})

t.test('idle conversions go, and so do the least recently used past the bound', async (t) => {
  const { session, add, open, kept, keptData } = await box(t)
  const convert = async (text) => session.read((await add('a.gz', gzipSync(text))).id)
  const age = (minutes) => {
    const then = new Date(Date.now() - minutes * 60_000)
    for (const name of readdirSync(kept)) utimesSync(join(kept, name), then, then)
  }
  await convert('idle')
  age(16)
  await open({ sessionId: 'other' })
  t.strictSame(filesIn(kept), [])

  await convert('large')
  const [large] = keptData()
  truncateSync(large, 2 ** 30 + 1)
  writeFileSync(join(kept, '.DS_Store'), '')
  age(1)
  await convert('small')
  t.strictSame(
    keptData().map((path) => statSync(path).size),
    [5],
  )
})

t.test('the cache keeps 500 folders and the one just used, and removes only its own files', async (t) => {
  const cache = sandbox(t).dir
  const conversions = new Conversions(cache, 'chat')
  for (let n = 0; n < 501; n++) mkdirSync(join(cache, `${sha256(`${n}`)}.chat`))
  // 0.2.0 kept loose files.
  for (const name of ['notes.txt', `${sha256('loose')}.txt`]) {
    writeFileSync(join(cache, name), '')
    utimesSync(join(cache, name), 0, 0)
  }
  const lease = conversions.lease(sha256('large'), new AbortController().signal)
  const { path } = await lease.once(['step'], async (path) => truncateSync(path, 2 ** 31))
  await conversions.release(lease)
  const left = readdirSync(cache)
  t.equal(left.filter((name) => name.endsWith('.chat')).length, 500 + 1)
  t.ok(existsSync(path), 'the latest stays')
  t.strictSame(
    left.filter((name) => name.endsWith('.txt')),
    ['notes.txt'],
  )
})

t.test('a process that stays removes its idle conversions without another call', async (t) => {
  const conversions = new Conversions(sandbox(t).dir, 'chat')
  const lease = conversions.lease(sha256('idle'), new AbortController().signal)
  await lease.remember(['fact'], 1)
  const timers = t.capture(globalThis, 'setTimeout', setTimeout)
  await conversions.release(lease)
  const [sweep] = timers().find(({ args }) => args[1] > 15 * 60_000).args
  utimesSync(lease.folder, 0, 0)
  sweep()
  await until('the folder to go', () => !existsSync(lease.folder))
  t.equal(lease.recall(['fact']), undefined)
})

t.test('a kept fact is never stale or torn, and one that cannot be kept fails no call', async (t) => {
  const lease = new Conversions(sandbox(t).dir, 'chat').lease(sha256('facts'), new AbortController().signal)
  t.teardown(() => lease.release())
  for (const letter of 'ab') {
    await lease.remember(['large'], letter.repeat(70_000))
    t.equal(lease.recall(['large'])[0], letter)
  }
  truncateSync(join(lease.folder, readdirSync(lease.folder)[0]), 2)
  await t.resolves(async () => lease.recall(['large']), 'a torn one')
  rmSync(lease.folder, { recursive: true })
  await t.resolves(lease.remember(['small'], 1), 'with no folder')
})

t.test('only a file that was slow to fail is not tried again at once', async (t) => {
  const conversions = new Conversions((await box(t)).kept, 'chat')
  let now = 0
  t.capture(performance, 'now', () => now)
  for (const [ms, expected] of [
    [10, 2],
    [30_000, 1],
  ]) {
    let tries = 0
    const convert = async () => {
      tries++
      now += ms
      throw new Unreadable('It is damaged.')
    }
    for (let call = 0; call < 2; call++)
      await t.rejects(
        conversions.lease('0'.repeat(64), new AbortController().signal).once([`${ms}`], convert),
        Unreadable,
      )
    t.equal(tries, expected)
  }
})

t.test("a message's files", async (t) => {
  const { open, serve, sockets, stateDir, kept } = await box(t)
  await serve()
  const client = await connect({ as: 'me', sockets, stateDir })
  t.teardown(() => client.close())
  let downloads = 0
  const counting = {
    readAttachment: (file) => client.readAttachment(file),
    download: (file) => (downloads++, client.download(file)),
  }
  const session = await open({ client: counting })
  const log = numberedLines(100_000, (n) => `東京 ${n}`)
  const files = [pdf(['one', 'needle']), `${log}needle\n`, await zipOf({ 'a.txt': 'needle' })]
  const attachments = await Promise.all(
    files.map((data) => client.attach({ name: 'file', data: Buffer.from(data) })),
  )
  const { message_id: messageId } = await client.send({ to: 'me', text: 'files', attachments })
  const search = async (file) => flat((await session.search(file, { pattern: 'needle', context: 0 })).content)

  for (const page of [1, 2]) await session.read({ messageId, index: 0 }, { page })
  t.equal(downloads, 1, 'a document is fetched once')
  t.equal(
    (await session.read({ messageId, index: 1 }, { tail: 2 })).content[1].text,
    '100000:東京 100000\n100001:needle\n',
  )
  await t.rejects(session.read({ messageId, index: 1 }, { offset: Buffer.byteLength(log) - 9 }), {
    code: 'bad_request',
    message: /inside a character/,
  })
  t.has(await search({ messageId }), {
    messageId,
    matches: 3,
    text: '[file 0]\n[page 2]\n1:needle\n[file 1]\n100001:needle\n[file 2]\n[member a.txt]\n1:needle\n',
  })
  t.equal((await search({ messageId, index: 1 })).text, '100001:needle\n')
  await t.rejects(session.search({ messageId }, { pattern: 'a', member: 'a.txt' }), { code: 'bad_request' })

  const failingAt = (index, code) => ({
    download: client.download,
    readAttachment: (file) =>
      file.index === index
        ? Promise.reject(new XmsgError(code, 'no bytes yet'))
        : client.readAttachment(file),
  })
  for (const [index, code, reason] of [
    [1, 'unavailable', /Not searched: file 1: no bytes yet. Nor was any later file/],
    [0, 'integrity', /Not searched: file 0: It is damaged/],
  ]) {
    const hindered = await open({ client: failingAt(index, code) })
    const { durable } = await hindered.search({ messageId }, { pattern: 'needle' })
    t.match(durable, { view: 'text', reason }, 'a file that cannot be had does not hide the others')
  }

  await client.revoke({ messageId, index: 0 })
  t.match(await search({ messageId }), { matches: 2, reason: /file 0: It was revoked/ })
  await t.rejects(session.read({ messageId, index: 0 }, { page: 2 }), { code: 'gone' })
  await client.revoke({ messageId })
  await t.rejects(session.read(attachments[2].sha256, { member: 'a.txt' }), { code: 'not_found' })
  t.strictSame(filesIn(kept), [], 'nothing is kept of a revoked file')
  await t.rejects(search({ messageId }), { code: 'gone' })
})
