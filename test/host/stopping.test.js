// The daemon's hold on its sockets, and how plugins can and can't disturb its start and its stop.
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import t from 'tap'
import { startHost } from '../../dist/host/index.js'
import { clockedHost } from '../support/clocked.js'
import { sandbox, until } from '../support/daemon.js'
import { http, openLines } from '../support/wire.js'

const plugin = (name, registration) => ({
  name,
  contract: 1,
  migrations: { prefix: name, scripts: [] },
  mount: () => registration,
})
const action = { identity: 'none', run: () => ({}) }

t.test('when its socket folder is deleted, the daemon listens again', async (t) => {
  const { sockets, harness, host } = await clockedHost(t)
  rmSync(dirname(sockets.http), { recursive: true })
  await until('the sockets to be back', () => existsSync(sockets.http))
  t.equal((await http(sockets.http, 'GET', '/healthz')).status, 200)
  t.equal((await harness.call('list')).status, 'ok', 'connections stay open')
  await host.stop()
  t.same(readdirSync(dirname(sockets.http)), [])
})

t.test('when another daemon has taken its place, it stops, says why, and leaves those sockets', async (t) => {
  const box = sandbox(t)
  const first = await box.serve()
  first.child.kill('SIGSTOP')
  rmSync(dirname(box.sockets.http), { recursive: true })
  const second = await startHost({ dbPath: sandbox(t).dbPath, sockets: box.sockets, log: { info() {} } })
  t.teardown(second.stop)
  first.child.kill('SIGCONT')
  t.match(await first.exited, { code: 1, stderr: /conflict: .*was deleted: another daemon is listening/ })
  t.equal((await (await openLines(box.sockets.agent)).ask({ action: 'list' })).status, 'ok')
})

t.test('when the folder above is gone too, as after a logout, it stops', async (t) => {
  const { host, env } = await clockedHost(t)
  rmSync(env.XDG_RUNTIME_DIR, { recursive: true })
  t.match(await host.stopped, { code: 'unavailable', detail: /is gone too/ })
})

t.test('an action or a route that is registered twice stops the start', async (t) => {
  const route = { method: 'GET', path: '/x', handle: () => ({}) }
  for (const [registrations, detail] of [
    [[{ actions: { x: action } }, { actions: { x: action } }], /action x/],
    [[{ actions: { send: action } }], /action send/],
    [[{ routes: [route] }, { routes: [route] }], /GET \/x/],
  ]) {
    const plugins = registrations.map((registration, index) => plugin(`p${index}`, registration))
    await t.rejects(clockedHost(t, { plugins }), { code: 'bad_request', detail })
  }
})

t.test('a route is mounted under its own method', async (t) => {
  const routes = ['PATCH', 'DELETE'].map((method) => ({
    method,
    path: '/x',
    handle: () => ({ json: { method } }),
  }))
  const { sockets } = await clockedHost(t, { plugins: [plugin('p', { routes })] })
  for (const method of ['PATCH', 'DELETE']) t.same((await http(sockets.http, method, '/x')).json, { method })
  t.equal((await http(sockets.http, 'POST', '/x')).status, 404)
})

t.test('an answer that cannot be written is an error, and ends nothing', async (t) => {
  const unwritable = { identity: 'none', run: () => ({ value: 1n }) }
  const routes = [{ method: 'GET', path: '/x', handle: () => ({ json: { value: 1n } }) }]
  const { sockets, harness } = await clockedHost(t, {
    plugins: [plugin('p', { actions: { unwritable }, routes })],
  })
  t.equal((await harness.call('unwritable')).error, 'internal')
  t.equal((await http(sockets.http, 'GET', '/x')).json.error, 'internal')
  t.equal((await harness.call('list')).status, 'ok')
})

t.test("the stop completes when a plugin's close rejects", async (t) => {
  const close = () => Promise.reject(new Error('stuck'))
  const { host, dbPath } = await clockedHost(t, { plugins: [plugin('p', { close })] })
  await host.stop()
  await t.resolves(clockedHost(t, { dbPath }), 'the database is free')
})

t.test('it is idle only without connections and without a busy plugin', async (t) => {
  let busy = true
  const { host, harness } = await clockedHost(t, { plugins: [plugin('p', { busy: () => busy })] })
  busy = false
  t.equal(host.idleSeconds(), 0)
  await harness.close()
  await until('it to be idle', () => host.idleSeconds() > 0)
  busy = true
  t.equal(host.idleSeconds(), 0)
})
