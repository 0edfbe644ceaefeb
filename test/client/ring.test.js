import { randomBytes } from 'node:crypto'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { site } from './transports.js'

const AGENTS = 50

t.test('one process runs 50 agents that pass files round a ring, and each reads only its own', async (t) => {
  const { bySockets } = await site(t)
  const agents = await Promise.all(Array.from({ length: AGENTS }, (_, n) => bySockets(t, `agent-${n}`)))
  t.equal(new Set(agents.map(({ identity }) => identity.address)).size, AGENTS)

  // Every tenth file is long enough to go over http.sock.
  const files = agents.map((_, n) => randomBytes(n % 10 === 0 ? 1_200_000 : 1000))
  const receiving = agents.map(async (agent) => {
    for await (const message of agent.messages({ wait: Infinity })) {
      await message.ack()
      const { body } = await agent.download({ messageId: message.messageId, index: 0 })
      return { from: message.fromName, bytes: await buffer(body) }
    }
  })
  const sent = await Promise.all(
    agents.map(async (agent, n) => {
      const ref = await agent.attach({ name: `${n}.bin`, data: files[n] })
      const { message_id } = await agent.send({
        to: `agent-${(n + 1) % AGENTS}`,
        text: 'pass',
        attachments: [ref],
      })
      return { messageId: message_id, sha256: ref.sha256 }
    }),
  )
  const received = await Promise.all(receiving)
  const before = (n) => (n + AGENTS - 1) % AGENTS
  t.strictSame(
    received.map(({ from, bytes }, n) => [from, bytes.equals(files[before(n)])]),
    agents.map((_, n) => [`agent-${before(n)} · ${agents[before(n)].identity.address}`, true]),
  )

  const outcome = (reading) =>
    reading.then(
      () => 'read',
      ({ code }) => code,
    )
  const outcomes = await Promise.all(
    agents.map(async (agent, n) => {
      const byIndex = []
      for (const { messageId } of sent)
        byIndex.push(await outcome(agent.readAttachment({ messageId, index: 0, length: 1 })))
      return [byIndex, await outcome(agent.readAttachment({ sha256: sent[(n + 1) % AGENTS].sha256 }))]
    }),
  )
  t.strictSame(
    outcomes,
    agents.map((_, n) => [
      sent.map((_, file) => (file === n || file === before(n) ? 'read' : 'denied')),
      'not_found',
    ]),
  )
})
