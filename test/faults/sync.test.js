// The daemon under strace, which shows the order of its system calls and can make a sync fail.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { sandbox } from '../support/daemon.js'
import { attachAndSend, MIB, needs, post, seededBytes } from '../support/store.js'
import { must, openHarness } from '../support/wire.js'

const STRACE = needs('strace', '-D', '-f', '-o', '/dev/null', 'true')
const SYNCS = 'fsync,fdatasync'

/** `calls` gives, once the daemon has ended, each call with the lines of the trace on which it began and ended. */
async function serveTraced(box, options, env) {
  const file = join(box.dir, 'trace')
  // With -D the daemon is our own child, and takes our signals.
  const under = ['strace', '-D', '-f', '-y', '-o', file, ...options]
  const daemon = await box.serve([], { under, env })
  const calls = () => {
    const all = []
    const latest = new Map()
    for (const [line, text] of readFileSync(file, 'latin1').split('\n').entries()) {
      const [, thread, name, target] = /^(\d+) +(?:(\w+)\(\d+<(.*?)>|<\.\.\.)/.exec(text) ?? []
      if (name) all.push(latest.set(thread, { name, target, text, began: line }).get(thread))
      if (thread && !text.endsWith('<unfinished ...>'))
        Object.assign(latest.get(thread), { ended: line, succeeded: /\) += \d+( \(DELAYED\))?$/.test(text) })
    }
    return all
  }
  return { daemon, calls, harness: await openHarness(box.sockets) }
}

t.test(
  'nothing is answered or delivered before a sync that began after it was written',
  STRACE,
  async (t) => {
    const box = sandbox(t)
    // Slow syncs give an answer that did not wait every chance to overtake one.
    const options = ['-s', '20000', '-e', `trace=pwrite64,write,writev,${SYNCS}`]
    const { daemon, calls, harness } = await serveTraced(box, [
      ...options,
      '-e',
      `inject=${SYNCS}:delay_enter=30000`,
    ])
    const [alice, bob] = await harness.joinAll('alice', 'bob')

    // Each marker is a text that is both stored and answered. The second of a pair finds the first one's work done.
    const twice = (request) => Promise.all([request(), request()]).then((answers) => answers.map(must)[0])
    const story = async (n) => {
      const ref = await alice.attach(`inline-${n}-name`, `bytes ${n}`)
      await alice.attach(`known-${n}-name`, `bytes ${n}`)
      await post(box, seededBytes(n, n === 0 ? 1.25 * MIB : 10), `streamed-${n}-name`)
      await twice(() => alice.chunk(`upload-${n}-id`, 0, `chunk ${n}`))
      await twice(() => alice.call('attach', { upload: `upload-${n}-id`, name: `chunked-${n}-name` }))
      const { message_id } = await twice(() => alice.send('bob', [ref], { idempotency_key: `key ${n}` }))
      const { reply } = must(await bob.reply(message_id, [ref]))
      const names = ['inline', 'known', 'streamed', 'chunked'].map((kind) => `${kind}-${n}-name`)
      return [...names, `upload-${n}-id`, message_id, reply.pushedMessageId]
    }
    const receive = async (count) => {
      while (count-- > 0) {
        const { session, message_id } = await harness.call('poll', { wait: 60 })
        must(await harness.call('ack', { session, message_id }))
      }
    }
    const [, ...stories] = await Promise.all([receive(6), ...[0, 1, 2].map(story)])
    await harness.close()
    await daemon.stop()

    const all = calls()
    const onWal = all.filter(({ target }) => target === `${box.dbPath}-wal`)
    const syncs = onWal.filter(({ name, succeeded }) => name.endsWith('sync') && succeeded)
    for (const marker of stories.flat()) {
      const stored = onWal.find(({ text }) => text.includes(marker))
      const told = all.find(({ target, text }) => target.startsWith('socket:') && text.includes(marker))
      t.ok(
        syncs.some(({ began, ended }) => began > stored.ended && ended < told.began),
        `${marker} is written, synced, and then told`,
      )
    }
  },
)

/** A database with one message, and what it takes to read that again. */
async function prepare(t) {
  const box = sandbox(t)
  const daemon = await box.serve()
  const harness = await openHarness(box.sockets)
  const [alice] = await harness.joinAll('alice', 'bob')
  const messageId = await attachAndSend(alice, 'bob', 'old', 'from before')
  await harness.close()
  await daemon.stop()
  const checkRecovery = async () => {
    await box.serve()
    const again = await (await openHarness(box.sockets)).join('alice', alice.reclaim)
    t.equal(`${await again.readAll(messageId)}`, 'from before', 'the next daemon has what was acknowledged')
    t.hasStrict(verify(box.dbPath), { ok: true })
  }
  return { box, checkRecovery }
}

t.test(
  'a failed sync fails all who wait, though the next would succeed, and stops the daemon',
  STRACE,
  async (t) => {
    const { box, checkRecovery } = await prepare(t)
    // strace counts each thread's calls apart, so all syncs go to one.
    const options = [
      '-s',
      '500',
      '-e',
      `trace=write,writev,${SYNCS}`,
      '-e',
      'inject=fdatasync:error=EIO:when=6',
    ]
    const { daemon, calls, harness } = await serveTraced(box, options, { UV_THREADPOOL_SIZE: '1' })
    const carol = await harness.join('carol')
    const attachUntilRefused = async (_, client) => {
      for (let n = 0; n < 20; n++) {
        const answer = await carol.call('attach', { name: 'file', data: btoa(`${client} ${n}`) })
        if (answer.status !== 'ok') return answer
      }
    }
    // A request that comes once the daemon is stopping finds its connection closed instead.
    const clients = await Promise.allSettled(Array.from({ length: 4 }, attachUntilRefused))
    const answers = clients.filter(({ status }) => status === 'fulfilled').map(({ value }) => value?.error)
    t.same([...new Set(answers)], ['internal'])
    t.match(await daemon.exited, { code: 1, stderr: /syncing the database to disk failed/ })

    const failed = calls().find(({ name, succeeded }) => name === 'fdatasync' && !succeeded)
    const successes = calls().filter(({ text }) => text.includes('\\"attachment\\"'))
    t.ok(
      successes.length > 0 && successes.every(({ began }) => began < failed.ended),
      'no success follows it',
    )
    await checkRecovery()
  },
)

t.test("so does a checkpoint's failed sync of the database file", STRACE, async (t) => {
  const { box, checkRecovery } = await prepare(t)
  const options = ['-P', box.dbPath, '-e', `trace=${SYNCS}`, '-e', `inject=${SYNCS}:error=EIO`]
  const { daemon } = await serveTraced(box, options)
  let status = 200
  for (let n = 0; status === 200 && n < 50; n++)
    ({ status } = await post(box, seededBytes(n, 8 * MIB)).catch(() => ({})))
  t.not(status, 200)
  t.match(await daemon.exited, { code: 1, stderr: /syncing the database to disk failed/ })
  await checkRecovery()
})
