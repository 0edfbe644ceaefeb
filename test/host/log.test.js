import t from 'tap'
import { clockedHost } from '../support/clocked.js'
import { sandbox } from '../support/daemon.js'
import { needs } from '../support/store.js'
import { http, must } from '../support/wire.js'

/** A host, and the lines that it logs by default. */
async function logging(t, options) {
  const lines = []
  const keep = (fields, message) => lines.push({ message, ...fields })
  const rig = await clockedHost(t, { log: { debug() {}, info: keep, warn: keep, error: keep }, ...options })
  return { ...rig, lines }
}

t.test('each send and each refusal has a line, without ids or text', async (t) => {
  const { harness, sockets, lines } = await logging(t)
  const [alice, bob] = await harness.joinAll('alice', 'bob')
  lines.length = 0
  const files = [await alice.attach('secret.txt', 'x')]
  const send = () => alice.send(bob.address, files, { idempotency_key: 'k' })
  const { message_id } = must(await send())
  must(await send())
  must(await bob.reply(message_id))
  await alice.send('nobody')
  await http(sockets.http, 'GET', `/v1/messages/${message_id}/attachments/0`)
  t.strictSame(lines, [
    { message: 'sent a message', from: 'alice', to: 'bob', bytes: 13, attachments: 1, outcome: 'queued' },
    { message: 'sent a reply', from: 'bob', to: 'alice', bytes: 9, outcome: 'pushed' },
    { message: 'refused', request: 'send', code: 'not_found' },
    { message: 'refused', request: 'GET /v1/messages/:message_id/attachments/:index', code: 'denied' },
  ])
})

t.test('a flood of refusals is cut short, and the log says so', async (t) => {
  const { harness, lines } = await logging(t)
  lines.length = 0
  await Promise.all(Array.from({ length: 1100 }, () => harness.call('no_such_action')))
  t.equal(lines.length, 1001)
  t.match(lines.at(-1).message, /too many refusals/)
})

// In a network namespace of its own, so that nothing can reach the daemon.
const unshare = ['unshare', '--user', '--map-root-user', '--net']

t.test('--listen off loopback warns, unless with --no-anonymous', needs(...unshare, 'true'), async (t) => {
  const warns = async (flags, under) => {
    const daemon = await sandbox(t).serve(flags, { under })
    return (await daemon.stop()).stderr.includes('add --no-anonymous')
  }
  t.equal(await warns(['--listen', '0.0.0.0:0'], unshare), true)
  t.equal(await warns(['--listen', '0.0.0.0:0', '--no-anonymous'], unshare), false)
  t.equal(await warns(['--listen', '127.0.0.1:0']), false)
})
