// What a caller can learn without taking anything: daemon_info, watch, and the details of list.
import { readFileSync } from 'node:fs'
import t from 'tap'
import { mismatch } from '../../dist/wire/validate.js'
import { clockedHost } from '../support/clocked.js'
import { http, must } from '../support/wire.js'

const { host, harness, sockets, dbPath } = await clockedHost(t, { listen: { host: '127.0.0.1', port: 0 } })
const [alice, bob] = await harness.joinAll('alice', 'bob')

t.test('daemon_info tells what the daemon can do, and on the sockets what it protects', async (t) => {
  const { status, protected_paths, ...info } = await harness.call('daemon_info')
  t.equal(status, 'ok')
  t.equal(mismatch('DaemonInfo', info), undefined)
  t.equal(info.version, JSON.parse(readFileSync(new URL('../../package.json', import.meta.url))).version)
  for (const action of ['send', 'watch', 'attach']) t.ok(info.actions.includes(action), action)
  for (const route of ['GET /v1/inbox', 'POST /v1/attachments']) t.ok(info.routes.includes(route), route)
  t.ok(protected_paths.includes(`${dbPath}-wal`))
  t.strictSame((await http(sockets.http, 'GET', '/v1/info')).json, { ...info, protected_paths })
  t.strictSame((await http(host.listen, 'GET', '/v1/info')).json, info)
})

t.test('watch waits for a sender who is not anonymous, and claims nothing', async (t) => {
  const watching = bob.call('watch', { wait: 30 })
  const json = { to: 'bob', text: 'x', from: 'ci' }
  const anonymous = (await http(host.listen, 'POST', '/v1/messages', { json })).json.message_id
  const first = must(await alice.send('bob')).message_id
  t.same(await watching, { status: 'ok', message_ids: [first] })

  const again = bob.call('watch', { wait: 30, skip: [first] })
  const second = must(await alice.send('bob')).message_id
  t.same((await again).message_ids, [first, second])
  t.equal((await harness.call('poll')).message_id, anonymous)
  t.same((await alice.call('watch')).message_ids, [])
})

t.test('list gives what is queued only when asked', async (t) => {
  const queued = ({ recipients }) => recipients.map(({ label, queued }) => [label, queued])
  t.strictSame(queued(await harness.call('list')), [
    ['alice', undefined],
    ['bob', undefined],
  ])
  t.strictSame(queued((await http(sockets.http, 'GET', '/v1/recipients?details=true')).json), [
    ['alice', 0],
    ['bob', 3],
  ])
})
