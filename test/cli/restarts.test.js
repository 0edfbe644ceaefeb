import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { site } from '../client/transports.js'
import { jsonLines } from '../support/commands.js'
import { until } from '../support/daemon.js'

const { box, url, tokenOf, bySockets, byToken, start, stop } = await site(t)
const alice = await bySockets(t, 'alice', { reconnect: true })
const isLive = async (name) => (await alice.list({ name })).recipients.length === 1
const textsOf = ({ stdout }) => jsonLines(stdout).map(({ text }) => text)

t.test('inbox --follow, inbox --wait and get ride out a restart', async (t) => {
  const data = randomBytes(8_000_000)
  const attachments = [await alice.attach({ name: 'long.bin', data })]
  const { message_id: id } = await alice.send({ to: 'alice', text: 'file', attachments })
  const env = { XMSG_URL: url, XMSG_TOKEN: await tokenOf('waiter') }
  const follower = box.start(['inbox', '--follow', '--json', '--as', 'follower'])
  const waiter = box.start(['inbox', '--wait', '5m', '--json'], { env })
  const get = box.start(['get', id, '0', '-o', '-', '--as', 'alice'])
  await once(get.child.stdout, 'data')
  get.child.stdout.pause()
  await until('both to connect', async () => (await isLive('follower')) && isLive('waiter'))

  await stop('SIGKILL')
  get.child.stdout.resume()
  await start()
  for (const to of ['follower', 'waiter']) await alice.send({ to, text: 'after' })
  const got = await get.exited
  t.strictSame([got.code, got.stderr, got.bytes.equals(data)], [0, '', true])
  t.strictSame(textsOf(await waiter.exited), ['after'])
  await until('the message', () => textsOf(follower).length > 0)
  t.strictSame(textsOf(await follower.stop('SIGINT')), ['after'])
})

// These two have to let the real times pass.
if (process.env.LONG_TESTS) {
  t.setTimeout(300_000)
  const follower = box.start(['inbox', '--follow', '--json', '--as', 'sleeper'])

  t.test(
    'inbox --follow that was stopped for 95 s prints what came meanwhile',
    { timeout: 200_000 },
    async (t) => {
      await until('it to connect', () => isLive('sleeper'))
      follower.child.kill('SIGSTOP')
      await alice.send({ to: 'sleeper', text: 'meanwhile' })
      await sleep(95_000)
      follower.child.kill('SIGCONT')
      await until('the message', () => textsOf(follower).length > 0)
      t.strictSame([textsOf(follower), follower.stderr], [['meanwhile'], ''])
    },
  )

  t.test('it gives up on a daemon that stays away', { timeout: 200_000 }, async (t) => {
    const far = await byToken(t, 'far', { reconnect: true })
    await stop()
    await t.rejects(far.attach({ name: 'a.txt', data: Buffer.from('a') }), {
      code: 'unavailable',
      detail: /^gave up after 60 s: no daemon answers/,
    })
    t.match(await follower.exited, {
      code: 1,
      stderr:
        /^xmsg-attachments: unavailable: gave up after 60 s: .*register\.sock.*`xmsg-attachments serve`/,
    })
  })
}
