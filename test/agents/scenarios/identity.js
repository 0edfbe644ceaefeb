// One agent has one address: in its tools, in its shell, and after a resume.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { until } from '../../support/daemon.js'
import { PATIENCE_MS } from '../model/scripted-model.js'
import { newUser, ourProcesses } from '../support/user.js'

/** Codex's sandbox refuses every socket, so there the command has to run outside it. */
const UNSANDBOXED = { claude: [], codex: ['--sandbox', 'danger-full-access'] }

export async function shellIsTheAgent(t, name) {
  const user = newUser(t)
  const agent = (await user.setUp(name)).open(...UNSANDBOXED[name])
  const { self } = await agent.call('list')
  const variable = { claude: 'CLAUDE_CODE_SESSION_ID', codex: 'CODEX_THREAD_ID' }[name]
  t.match(await agent.shell(`echo "id=$${variable}."`), `id=${self.session}.`, `${variable} is the session`)

  const [{ message_id }] = await user.json('alice', [
    'send',
    self.label,
    user.write('note.txt', 'for the agent'),
  ])
  t.match(await agent.shell(`xmsg-attachments get ${message_id} 0 -o -`), /^for the agent$/m)
  await agent.shell('xmsg-attachments send alice -m "from the shell"')
  const received = await user.json('alice', ['inbox'])
  t.strictSame(
    received.map(({ from_name: from, text }) => [from.split(' · ')[0], text]),
    [[self.label, 'from the shell']],
  )
  await agent.quit()
  await user.leave()
}

export async function claudeResumesAndClears(t) {
  const user = newUser(t)
  const claude = await user.setUp('claude')
  const first = claude.open()
  const { self } = await first.call('list')
  await first.quit()

  const resumed = await claude.openWindow('--resume', self.session)
  t.strictSame((await resumed.call('list')).self, self, 'a resumed conversation has its address back')
  await resumed.endTurn()
  await resumed.type('/clear')
  await until('the screen to clear', async () => !(await resumed.screen()).includes('Done.'), PATIENCE_MS)
  await resumed.type(resumed.prompt)
  t.strictSame((await resumed.call('list')).self, self, 'after /clear the tools keep it')
  const [, id] = /id=([\w-]+)/.exec(await resumed.shell('echo "id=$CLAUDE_CODE_SESSION_ID"'))
  t.not(id, self.session, 'and the shell has a new id, as the docs say')
  await resumed.endTurn()
  await resumed.closeWindow()
  await user.leave()
}

export async function codexThreads(t) {
  const user = newUser(t)
  const codex = await user.setUp('codex')
  // Codex's windows share such a server, and with it one process of ours.
  const socket = join(user.box.env.XDG_RUNTIME_DIR, 'codex.sock')
  const server = codex.launch('codex', ['app-server', '--listen', `unix://${socket}`])
  await until("Codex's server to listen", () => existsSync(socket), PATIENCE_MS)

  const first = codex.open('--remote', `unix://${socket}`)
  const { self: one } = await first.call('list')
  const second = codex.open('--remote', `unix://${socket}`)
  const { self: other } = await second.call('list')
  t.equal(ourProcesses().filter((line) => line.startsWith('mcp')).length, 1, 'one server has both threads')
  t.not(one.address, other.address)

  const [{ message_id }] = await user.json('alice', [
    'send',
    one.label,
    user.write('plan.txt', 'for the first'),
  ])
  await user.box.run(['session', 'add', user.write('own.txt', 'of the first'), '--session', one.session])
  t.strictSame((await second.call('inbox')).messages, [])
  t.match((await second.result('read_attachment', { message_id, index: 0 })).text, /^denied: /m)
  t.strictSame((await second.call('list_attachments')).attachments, [])
  await Promise.all([first.quit(), second.quit()])
  await server.stop()
  await until('the MCP server to end', () => ourProcesses().length === 1)

  const resumed = codex.open('resume', one.session)
  t.strictSame((await resumed.call('list')).self, one, 'a resumed thread has its address back')
  const { messages } = await resumed.call('inbox')
  t.strictSame(
    messages.map((message) => message.message_id),
    [message_id],
  )
  const { attachments } = await resumed.call('list_attachments')
  t.strictSame(
    attachments.map((file) => file.name),
    ['own.txt', 'plan.txt'],
  )
  t.match((await resumed.read({ message_id, index: 0 })).text, /^for the first$/m)
  await resumed.quit()
  await user.leave()
}
