// Codex starts one server for all the windows of a folder, and names the thread in each call.
import t from 'tap'
import { sandbox, until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { sha256 } from '../support/session.js'

const box = sandbox(t)
await box.serve()
const startCodex = (t, args, env) => startMcp(t, box, args, { clientName: 'codex-mcp-client', env })
const selfOf = async (caller) => (await caller.call('list')).self

t.test('each thread is an agent of its own, in its shell too, and comes back on resume', async (t) => {
  const server = await startCodex(t, [], { XMSG_SESSION: 'outranked' })
  const [a, b] = [server.thread('thread-a'), server.thread('thread-b')]
  const [selfA, selfB] = await Promise.all([selfOf(a), selfOf(b)])
  t.strictSame([selfA.session, selfB.session], ['thread-a', 'thread-b'])
  const { recipients } = await a.call('list')
  t.strictSame(recipients.map(({ address }) => address).sort(), [selfA.address, selfB.address].sort())

  const attachments = [{ name: 'note.txt', text: 'for a' }]
  const { message_id } = await a.call('send', { to: selfA.address, text: 'mine', attachments })
  t.strictSame(await b.texts(), [])
  await t.rejects(b.call('read_attachment', { message_id, index: 0 }), { code: 'denied' })
  await t.rejects(b.call('read_attachment', { id: sha256('for a') }), { code: 'not_found' })

  const waiting = b.texts({ wait: 30 })
  t.strictSame(await a.texts(), ['mine'], "one thread's wait does not hold up another")
  await a.call('send', { to: selfB.label, text: 'for b' })
  t.strictSame(await waiting, ['for b'])

  const inShell = { env: { CODEX_THREAD_ID: 'thread-a' } }
  t.equal((await box.run(['get', message_id, '0', '-o', '-'], inShell)).stdout, 'for a')
  const added = await box.run(['session', 'keep', sha256('for a')], inShell)
  t.equal(added.code, 0)
  await server.close()

  const again = await startCodex(t)
  t.strictSame(await selfOf(again.thread('thread-a')), selfA)
  const { attachments: files } = await again.thread('thread-a').call('list_attachments')
  t.strictSame(
    files.map((file) => [file.name, file.message_id]),
    [
      ['note.txt', undefined],
      ['note.txt', message_id],
    ],
  )
  t.match((await selfOf(again.thread('../elsewhere'))).session, /^[0-9a-f]{64}$/)

  for (let number = 0; number < 64; number++) await again.thread(`crowd-${number}`).call('inbox')
  const last = again.thread('crowd-63')
  await until('the longest unused thread to be parked', async () => {
    return (await last.call('send', { to: selfA.address, text: 'parked?' })).note
  })
  t.strictSame(await selfOf(again.thread('thread-a')), selfA)
})

t.test('--as and --session outrank the thread', async (t) => {
  const [labelled, named] = await Promise.all([
    startCodex(t, ['--as', 'one']),
    startCodex(t, ['--session', 'one']),
  ])
  for (const server of [labelled, named]) {
    const threads = [server.thread('thread-c'), server.thread('thread-d')]
    const [{ address }, other] = await Promise.all(threads.map(selfOf))
    t.equal(other.address, address)
    await threads[0].call('send', { to: address, text: 'once' })
    t.strictSame((await Promise.all(threads.map((thread) => thread.texts()))).flat(), ['once'])
  }
})

t.test("another program that inherits Claude Code's variable is not that conversation", async (t) => {
  const env = { CLAUDE_CODE_SESSION_ID: 'claude-chat' }
  const clientOptions = { versionNegotiation: { mode: { pin: '2026-07-28' } } }
  const servers = await Promise.all([
    startMcp(t, box, [], { env, clientName: 'claude-code', clientOptions }),
    startMcp(t, box, [], { env, clientName: 'gemini-cli-mcp-client' }),
    startMcp(t, box, [], { env, clientName: 'opencode', clientOptions }),
  ])
  const selves = await Promise.all(servers.map(selfOf))
  t.strictSame(
    selves.map(({ session }) => session === 'claude-chat'),
    [true, false, false],
  )

  const [claude] = servers
  const attachments = [{ name: 'own.txt', text: 'own' }]
  const { message_id } = await claude.call('send', { to: selves[0].address, text: 'mine', attachments })
  t.equal((await box.run(['get', message_id, '0', '-o', '-'], { env })).stdout, 'own')
  await claude.close()
  const parked = await box.run(['inbox', '--as', selves[0].label, '--json'])
  t.equal(JSON.parse(parked.stdout).message_id, message_id, "--as with a parked agent's label is that agent")
})
