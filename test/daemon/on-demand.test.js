import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { commands } from '../support/commands.js'
import { sandbox, until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { isOnDemandDaemon, startedDaemonPid, stopStartedDaemon } from '../support/started-daemon.js'

/** A sandbox that also ends the daemon that was started in it. */
function sandboxWithCleanUp(t) {
  const box = sandbox(t)
  t.teardown(() => existsSync(`${box.dbPath}.on-demand`) && stopStartedDaemon(box.dbPath))
  return box
}

const logOf = (box) => readFileSync(join(box.stateDir, 'daemon.log'), 'utf8')

t.test('ten servers at once end with one daemon, and serve takes over with nothing lost', async (t) => {
  const box = sandboxWithCleanUp(t)
  const labels = Array.from({ length: 10 }, (_, n) => `agent${n}`)
  const servers = await Promise.all(
    labels.map((label) => startMcp(t, box, ['--start-daemon', '--as', label])),
  )
  const addresses = await Promise.all(servers.map(async ({ call }) => (await call('list')).self.address))
  const [first, second, ...rest] = servers
  const { recipients } = await first.call('list')
  t.strictSame(recipients.map(({ address }) => address).sort(), addresses.toSorted())
  t.strictSame(
    logOf(box)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).msg),
    ['listening'],
  )
  await Promise.all(rest.map((server) => server.close()))

  const attachments = [{ name: 'note.txt', text: 'kept' }]
  const { message_id } = await first.call('send', { to: 'agent1', text: 'before', attachments })
  const pid = startedDaemonPid(box.dbPath)
  rmSync(dirname(box.sockets.agent), { recursive: true })
  await until('the deleted sockets to be back', () => existsSync(`${box.sockets.agent}.stop`))
  // The same database under another name, and other default sockets. Meanwhile an agent keeps calling.
  symlinkSync(box.stateDir, join(box.dir, 'alias'))
  let served
  const serving = box.serve(['--db-path', 'alias/host.db'], {
    env: { XDG_RUNTIME_DIR: join(box.dir, 'other') },
  })
  void Promise.allSettled([serving]).then(() => (served = true))
  await until('serve to take over', () =>
    first
      .call('list')
      .catch(() => undefined)
      .then(() => served),
  )
  await serving
  await until('the first daemon to end', () => !isOnDemandDaemon(pid))

  const { messages } = await second.call('inbox')
  t.strictSame(
    messages.map((message) => message.message_id),
    [message_id],
  )
  t.equal((await second.content('read_attachment', { message_id, index: 0 }))[1].text, 'kept')
  t.equal((await second.call('list')).self.address, addresses[1])
  t.equal(startedDaemonPid(box.dbPath), pid, 'no other daemon was started')

  const refused = await box.run(['serve'])
  t.equal(refused.code, 1)
  t.match(
    refused.stderr,
    /conflict: another daemon is using /,
    'a daemon that `serve` started does not give way',
  )
})

t.test('the daemon inherits little, outlives its server, and is started again by a tool call', async (t) => {
  const box = sandboxWithCleanUp(t)
  const env = { API_KEY: 'secret', XMSG_AS: 'bob', XMSG_SESSION: 's1', XMSG_MAX_BODY: '1KiB' }
  const server = await startMcp(t, box, ['--start-daemon'], { env })
  await until('the start, with no tool call', () => existsSync(`${box.dbPath}.on-demand`))
  const { self } = await server.call('list')
  const pid = startedDaemonPid(box.dbPath)
  const names = readFileSync(`/proc/${pid}/environ`, 'utf8').match(/(?<=^|\0)\w+(?==)/g)
  // The shell that detaches the daemon sets the first three.
  const inherited = names.filter((name) => !['PWD', 'SHLVL', '_', 'NODE_V8_COVERAGE'].includes(name))
  t.strictSame(inherited.sort(), ['HOME', 'PATH', 'XDG_RUNTIME_DIR', 'XDG_STATE_HOME', 'XMSG_MAX_BODY'])

  const refused = await box.run(['serve', '--db-path', 'another.db'])
  t.match(refused, { code: 1, stderr: /conflict: another daemon is listening/ }, 'not for another database')
  t.ok(isOnDemandDaemon(pid))

  await stopStartedDaemon(box.dbPath)
  t.strictSame((await server.call('list')).self, self)
  await server.close()
  const [sent] = await commands(box).json('alice', ['send', 'bob', '-m', 'later'])
  t.equal(sent.address, self.address)
})

t.test('it stays while an agent is connected, and ends when idle', async (t) => {
  const box = sandboxWithCleanUp(t)
  commands(box).write('.config/xmsg-attachments/env', 'XMSG_IDLE_TIMEOUT=2s\n')
  const server = await startMcp(t, box, ['--start-daemon'])
  // On a busy machine the first daemon may be idle that long before the server connects.
  await until('the server to connect', () => server.call('list').catch(() => undefined))
  const pid = startedDaemonPid(box.dbPath)
  t.strictSame(await server.call('inbox', { wait: 3 }), { messages: [] })
  t.ok(isOnDemandDaemon(pid))
  await server.close()
  await until('the daemon to end', () => !isOnDemandDaemon(pid))
  t.match(logOf(box), /nobody uses this daemon/)
  t.notOk(existsSync(box.sockets.agent) || existsSync(`${box.sockets.agent}.stop`))
})

t.test('a daemon that fails to start is explained, and session files still work', async (t) => {
  const box = sandboxWithCleanUp(t)
  const settings = commands(box).write('.config/xmsg-attachments/env', 'XMSG_MAX_BODY=plenty\n')
  mkdirSync(box.stateDir, { recursive: true })
  writeFileSync(join(box.stateDir, 'daemon.log'), Buffer.alloc(5 * 2 ** 20))
  const server = await startMcp(t, box, ['--start-daemon'])
  const message = new RegExp(`could not start a daemon .*XMSG_MAX_BODY.*${settings}.*; see .*daemon\\.log$`)
  await t.rejects(server.call('list'), { code: 'unavailable', message })
  t.strictSame((await server.call('list_attachments')).attachments, [])
  t.ok(
    logOf(box).length < 10_000 && existsSync(join(box.stateDir, 'daemon.log.1')),
    'a long log is set aside',
  )
})

t.test('none is started with XMSG_URL', async (t) => {
  const box = sandboxWithCleanUp(t)
  const remote = sandbox(t)
  const { printed } = await remote.serve(['--listen', '127.0.0.1:0'])
  const { token } = JSON.parse((await remote.run(['token', 'create', 'far', '--json'])).stdout)
  const env = { XMSG_URL: `http://${printed.XMSG_LISTEN}`, XMSG_TOKEN: token }
  const server = await startMcp(t, box, ['--start-daemon'], { env })
  t.equal((await server.call('list')).self.label, 'far')
  t.notOk(existsSync(join(box.stateDir, 'daemon.log')))

  const { code, stdout } = await box.run(['doctor'], { env })
  t.equal(code, 0)
  t.match(stdout, `looked at  ${env.XMSG_URL} (XMSG_URL)\n`)
  t.notMatch(stdout, token)
})
