import { once } from 'node:events'
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { json } from 'node:stream/consumers'
import Sqlite from 'better-sqlite3'
import t from 'tap'
import { startHost } from '../../dist/host/index.js'
import { clockedHost } from '../support/clocked.js'
import { sandbox, until } from '../support/daemon.js'
import { http, must, openHarness, startRequest } from '../support/wire.js'

const start = (box, options) => startHost({ dbPath: box.dbPath, sockets: box.sockets, ...options })

t.test('SIGTERM lets an upload finish, ends polls, checkpoints the WAL and exits 0', async (t) => {
  const box = sandbox(t)
  const daemon = await box.serve()
  t.match(daemon.printed, { XMSG_AGENT_SOCK: box.sockets.agent, XMSG_REGISTER_SOCK: box.sockets.register })
  const harness = await openHarness(box.sockets)
  const poll = harness.call('poll', { wait: 60 })
  const upload = startRequest(box.sockets.http, 'POST', '/v1/attachments?name=f&from=ci', {
    expect: '100-continue',
  })
  await once(upload, 'continue')
  must(await harness.call('list'))

  daemon.child.kill('SIGTERM')
  t.same(await poll, { action: 'timeout' })
  const [response] = await once(upload.end('late'), 'response')
  t.match(await json(response), { size: 4 })
  t.equal((await daemon.exited).code, 0)
  t.same(readdirSync(dirname(box.sockets.http)), [])
  t.same(readdirSync(box.stateDir), ['host.db', 'host.db.lock', 'host.db.reserve', 'owner.secret'])
})

t.test('a bad value stops the start with exit 2, and names its flag', async (t) => {
  const box = sandbox(t)
  for (const [args, env, cause] of [
    [['--max-attachment-bytes', '3GiB'], {}, /--max-attachment-bytes.*most allowed/],
    [['--reply-ttl', 'soon'], {}, /--reply-ttl/],
    [['--listen', 'localhost'], {}, /IP:PORT/],
    [['--attach-path-root', 'missing'], {}, /--attach-path-root/],
    [['--peers-file', 'peers.json'], {}, /--fed-cert/],
    [['--http-sock', join(box.dir, 'x'.repeat(110))], {}, /longer than the system allows/],
    [[], { XMSG_MAX_STORE_BYTES: '8 lots' }, /XMSG_MAX_STORE_BYTES/],
    [[], { XMSG_NO_ATTACHMENTS: 'maybe' }, /XMSG_NO_ATTACHMENTS/],
  ]) {
    t.match(await box.run(['serve', ...args], { env }), { code: 2, stderr: cause }, String(cause))
  }
  t.notOk(existsSync(box.stateDir))
})

t.test(
  'variables set flags, and without XDG_RUNTIME_DIR the sockets go under the temporary folder',
  async (t) => {
    const box = sandbox(t)
    const env = {
      XDG_RUNTIME_DIR: '',
      TMPDIR: box.dir,
      XMSG_MAX_ATTACHMENT_BYTES: '1.5MiB',
      XMSG_NO_ATTACHMENTS: '0',
    }
    const { printed } = await box.serve(['--listen', '127.0.0.1:0', '--max-body', '1kB'], { env })
    t.equal(printed.XMSG_HTTP_SOCK, join(box.dir, `xmsg-${process.getuid()}`, 'http.sock'))
    const tcp = { host: '127.0.0.1', port: printed.XMSG_LISTEN.split(':')[1] }
    t.match((await http(tcp, 'GET', '/v1/attachments/limits')).json, {
      max_attachment_bytes: 1_572_864,
      max_body_bytes: 1000,
    })
  },
)

t.test('a second daemon is refused on the sockets, and on the database', async (t) => {
  const first = await clockedHost(t)
  const other = sandbox(t)
  await t.rejects(start(first, { dbPath: other.dbPath }), { detail: /another daemon is listening/ })
  await t.rejects(start(other, { dbPath: first.dbPath }), { detail: /another daemon is using/ })
  t.equal((await http(first.sockets.http, 'GET', '/healthz')).status, 200)
})

t.test("a sockets' folder that others can enter, or a file in a socket's place, is refused", async (t) => {
  const box = sandbox(t)
  const folder = dirname(box.sockets.http)
  mkdirSync(folder)
  chmodSync(folder, 0o755)
  await t.rejects(start(box), { code: 'insecure_socket_dir' })
  chmodSync(folder, 0o700)
  writeFileSync(box.sockets.http, 'mine')
  await t.rejects(start(box), { detail: /not a socket/ })
  t.equal(readFileSync(box.sockets.http, 'utf8'), 'mine')
})

t.test('a database that is not ours, or is newer, is refused untouched', async (t) => {
  const snapshot = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))])
  const refusedUntouched = async (box, detail) => {
    const before = snapshot(box.stateDir)
    await t.rejects(start(box), { detail })
    t.same(snapshot(box.stateDir), before)
  }

  const foreign = sandbox(t)
  mkdirSync(foreign.stateDir, { recursive: true })
  new Sqlite(foreign.dbPath)
    .exec('PRAGMA journal_mode = WAL; PRAGMA user_version = 3; CREATE TABLE messages (id)')
    .close()
  await refusedUntouched(foreign, /another program/)
  writeFileSync(foreign.dbPath, 'some notes, and no database at all')
  await refusedUntouched(foreign, /host.db: file is not a database/)

  const newer = await clockedHost(t)
  await newer.host.stop()
  new Sqlite(newer.dbPath).exec('UPDATE host_versions SET version = 99').close()
  await refusedUntouched(newer, /newer schema/)
})

t.test("a plugin's migrations run once each, and a failing one changes nothing", async (t) => {
  const box = sandbox(t)
  const scripts = ['CREATE TABLE x_log (step); INSERT INTO x_log VALUES (1)', 'INSERT INTO x_log VALUES (2)']
  const stepsAfter = async (scripts) => {
    let steps
    const mount = ({ db }) => ((steps = db.prepare('SELECT step FROM x_log').pluck().all()), {})
    const log = { info() {} }
    await (
      await start(box, {
        log,
        plugins: [{ name: 'x', contract: 1, migrations: { prefix: 'x', scripts }, mount }],
      })
    ).stop()
    return steps
  }
  t.same(await stepsAfter(scripts.slice(0, 1)), [1])
  await t.rejects(stepsAfter([...scripts, 'NOT SQL']), { detail: /syntax error/ })
  t.same(await stepsAfter(scripts), [1, 2])
  t.same(await stepsAfter(scripts), [1, 2])
})

t.test('the WAL starts over while writers never pause', async (t) => {
  const { sockets, dbPath } = await clockedHost(t, { maxAttachmentBytes: 2 ** 30 })
  const body = Array.from({ length: 160 }).fill(Buffer.alloc(2 ** 20, 0xff))
  t.equal((await http(sockets.http, 'POST', '/v1/attachments?name=f&from=ci', { body })).status, 200)
  await until('a checkpoint', () => statSync(dbPath).size > 100 * 2 ** 20)
  t.ok(statSync(`${dbPath}-wal`).size < 70 * 2 ** 20)
})
