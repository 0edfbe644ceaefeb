// The cache of conversions among several processes, and when a file or a call ends.
import fs, {
  existsSync,
  mkdirSync,
  readdirSync,
  rmdirSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { Conversions } from '../../dist/views/cache/conversions.js'
import { readJson, writeJson } from '../../dist/views/cache/entries.js'
import { evict, holdFolder, removeFolders } from '../../dist/views/cache/folders.js'
import { zipOf } from '../support/documents.js'
import { startMcp } from '../support/mcp.js'
import { flat, numberedLines } from '../support/reading.js'
import { filesIn, sessionBox, sha256 } from '../support/session.js'

const box = await sessionBox(t)
const cache = join(box.stateDir, 'session-attachments', '.converted')
const keptOf = (data) => filesIn(cache).filter((path) => path.includes(sha256(data)))
const never = new AbortController().signal

await box.serve()
const client = await connect({ as: 'me', sockets: box.sockets, stateDir: box.stateDir })
t.teardown(() => client.close())

async function receive(data, to = 'me') {
  const attachments = [await client.attach({ name: 'file', data })]
  return { messageId: (await client.send({ to, text: 'a file', attachments })).message_id, index: 0 }
}

t.test('two servers each search an archive of many conversions', async (t) => {
  const members = Array.from({ length: 600 }, (_, n) => [`${n}.log.gz`, gzipSync(`run ${n} failed\n`)])
  const data = await zipOf(Object.fromEntries(members))
  const searches = ['one', 'two'].map(async (name) => {
    const model = await startMcp(t, box, ['--as', name, '--session', name])
    await model.call('list')
    const { messageId } = await receive(data, name)
    let [total, resume] = [0, undefined]
    // On a busy machine, one call may run out of time.
    do {
      const found = await model.call('search_attachment', {
        message_id: messageId,
        pattern: 'failed',
        resume,
      })
      total += found.matches ?? 0
      resume = found.resume
    } while (resume)
    return total
  })
  t.strictSame(await Promise.all(searches), [600, 600])
  t.ok(keptOf(data).length > 2 * 600, 'and neither has evicted its own results')
})

t.test('what a call is holding is not evicted, however large or idle', async (t) => {
  const conversions = new Conversions(cache, 'holder')
  const lease = conversions.lease(sha256('held'), never)
  await lease.once(['step'], async (path) => truncateSync(path, 5 * 2 ** 30))
  utimesSync(lease.folder, 0, 0)
  await box.run(['session', 'ls', '--session', 'other'])
  t.equal(keptOf('held').length, 2)
  await conversions.release(lease)
  t.strictSame(keptOf('held'), [])
})

t.test('a folder that is evicted just before it is locked is made again, and held', async (t) => {
  const folder = join(box.dir, 'raced', sha256('raced'))
  const { openSync } = fs
  const opened = t.capture(fs, 'openSync', (...given) => {
    opened.restore()
    syncBuiltinESMExports()
    const fd = openSync(...given)
    rmdirSync(folder)
    return fd
  })
  syncBuiltinESMExports()
  t.teardown(await holdFolder(folder))
  t.ok(existsSync(folder))
  utimesSync(folder, 0, 0)
  await evict(join(box.dir, 'raced'))
  t.ok(existsSync(folder))
})

t.test('nothing can be added to a folder once its removal has begun', async (t) => {
  const folder = join(box.dir, 'removed', 'folder')
  mkdirSync(folder, { recursive: true })
  const removal = removeFolders([folder])
  t.throws(() => writeJson(join(folder, 'late'), {}), { code: 'ENOENT' })
  await removal
  t.strictSame(readdirSync(join(box.dir, 'removed')), [])
})

t.test('JSON that cannot be put in its place leaves no part behind', async (t) => {
  const folder = join(box.dir, 'blocked')
  mkdirSync(join(folder, 'entry.json'), { recursive: true })
  t.throws(() => writeJson(join(folder, 'entry'), {}))
  t.strictSame(readdirSync(folder), ['entry.json'])
})

t.test('only four large entries stay parsed', async (t) => {
  const entries = [0, 1, 2, 3, 4].map((n) => join(box.dir, `large-${n}`))
  for (const entry of entries) writeJson(entry, ['x'.repeat(64 * 1024)])
  const values = entries.map((entry) => readJson(entry))
  t.ok(readJson(entries[1]) === values[1])
  t.ok(readJson(entries[0]) !== values[0])
})

t.test('a call takes over a conversion that a cancelled one began', async (t) => {
  const conversions = new Conversions(cache, 'sharer')
  const cancel = new AbortController()
  const [first, second] = [cancel.signal, never].map((signal) => conversions.lease(sha256('shared'), signal))
  let waiting
  const cancelled = first.once(['step'], async (_path, signal) => {
    waiting = second.once(['step'], async () => 'done')
    await new Promise(setImmediate)
    cancel.abort()
    signal.throwIfAborted()
  })
  await t.rejects(cancelled, { name: 'AbortError' })
  t.equal((await waiting).details, 'done')
  for (const lease of [first, second]) await conversions.release(lease)
})

t.test('a cancelled call says so, and converts nothing', async (t) => {
  const data = gzipSync('unwanted')
  const reading = box.session.read((await box.add('a.gz', data)).id, {}, { signal: AbortSignal.abort() })
  await t.rejects(reading, { code: 'unavailable', detail: 'the call was cancelled' })
  t.strictSame(keptOf(data), [])
})

t.test('nothing is kept of a file that was revoked', async (t) => {
  const ways = {
    async "by the reader's tool"(data) {
      const model = await startMcp(t, box, ['--as', 'reader', '--session', 'reader'])
      await model.call('list')
      const { messageId: message_id } = await receive(data, 'reader')
      await model.call('read_attachment', { message_id })
      await model.call('revoke_attachment', { message_id })
    },
    async 'by the command'(data) {
      await box.run(['inbox', '--as', 'sibling'])
      const file = await receive(data, 'sibling')
      await (await box.open({ client })).read(file)
      await box.run(['revoke', file.messageId, '--as', 'sibling'])
    },
    async 'during its conversion'(data) {
      const file = await receive(data)
      let lookUps = 0
      async function readAttachment(address) {
        const range = await client.readAttachment(address)
        if (lookUps++ === 0) await client.revoke(file)
        return range
      }
      await t.rejects((await box.open({ client: { ...client, readAttachment } })).read(file), {
        code: 'gone',
      })
    },
    async 'before a restart'(data) {
      const file = await receive(data)
      await (await box.open({ client })).read(file)
      await client.revoke(file)
      t.not(keptOf(data).length, 0)
      await t.rejects((await box.open({ client })).read(file), { code: 'gone' })
    },
  }
  for (const [way, revoke] of Object.entries(ways)) {
    const data = gzipSync(way)
    await revoke(data)
    t.strictSame(keptOf(data), [], way)
  }
})

for (const lineEnd of ['\n', '\r']) {
  t.test(
    `once a long text has been passed, lines are fetched from near their place: ${JSON.stringify(lineEnd)}`,
    async (t) => {
      const data = Buffer.from(numberedLines(500_000).replaceAll('\n', lineEnd))
      const file = await receive(data)
      const starts = []
      const counting = { ...client, download: (range) => (starts.push(range.start), client.download(range)) }
      const read = async (options) =>
        flat((await (await box.open({ client: counting })).read(file, options)).content).text
      t.equal(await read({ lines: '499999' }), '499999:line 499999\n')
      starts.length = 0
      t.equal(await read({ lines: '400000' }), '400000:line 400000\n')
      t.equal(await read({ tail: 1 }), '500000:line 500000\n')
      t.ok(Math.min(...starts) > 0.7 * data.length)
    },
  )
}

t.test("a session's large file is hashed again once it has changed", async (t) => {
  const text = numberedLines(200_000)
  const { id } = await box.add('long.log', text)
  await box.session.read(id, { lines: '5' })
  writeFileSync(join(box.folder, `${id}.bin`), text.replace('line 5', 'line 6'))
  await t.rejects(box.session.read(id, { lines: '5' }), { code: 'integrity' })
})
