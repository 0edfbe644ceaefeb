// With --wake, a program that sits idle at its prompt starts a turn when a message arrives. tmux is its terminal.
import { until } from '../../support/daemon.js'
import { PATIENCE_MS } from '../model/scripted-model.js'
import { documentedSetUp } from '../support/set-up.js'
import { newUser } from '../support/user.js'

function withWake({ command }) {
  return {
    command: command
      .replace(' --start-daemon', ' --start-daemon --wake')
      .replace('"--start-daemon"', '"--start-daemon", "--wake"'),
  }
}

export async function wakesWhenIdle(t, name) {
  const user = newUser(t)
  const program = await user.setUp(name, withWake(documentedSetUp(name)))
  const agent = await program.openWindow()
  const { self } = await agent.call('list')
  await agent.endTurn()
  await until('the turn to end', async () => (await agent.screen()).includes('Done.'), PATIENCE_MS)

  const [{ message_id }] = await user.json('alice', ['send', self.label, '-m', 'words of the sender'])
  const request = JSON.stringify(await agent.request())
  t.ok(request.includes('Call the xmsg `inbox` tool'), 'a turn begins, with the notice')
  t.notOk(request.includes('words of the sender'))
  const { messages } = await agent.call('inbox')
  t.strictSame(
    messages.map((message) => message.message_id),
    [message_id],
  )
  await agent.endTurn()
  await agent.closeWindow()
  await user.leave()
}
