// Two paired daemons send each other mail while they are killed and their network is cut, stalled or left for dead.
// Whatever was accepted arrives once, in order and with its file, or its sender gets a notice.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { sandbox, until } from '../support/daemon.js'
import { asOwner, invite, joinWith } from '../support/pairing.js'
import { drain } from '../support/peers.js'
import { seededBytes } from '../support/store.js'
import { must, openHarness } from '../support/wire.js'
import { draws, LONG, SEED } from './support.js'

const ROUNDS = LONG ? 120 : 6
const SENDS_A_ROUND = 3
const PATIENCE_MS = 180_000
const draw = draws('peers')

async function start(node) {
  node.daemon = await node.serve()
  node.harness = await openHarness(node.sockets)
  for (const label of ['a', 'b', 'c'])
    node.agents[label] = await node.harness.join(label, node.agents[label]?.reclaim)
}

t.setTimeout(ROUNDS * 30_000 + PATIENCE_MS)
const nodes = ['server', 'laptop'].map((name) => ({ ...sandbox(t), name, agents: {}, sent: [], inbox: [] }))
const [server, laptop] = nodes
const otherOf = (node) => (node === server ? laptop : server)
const fileOf = (text) => seededBytes(text, 100_000)

const kill = (node) => node.daemon.stop('SIGKILL').then(() => start(node))
const FAULTS = [
  () => kill(server),
  () => kill(laptop),
  () => server.link.cut(),
  // Requests arrive, and their answers are lost.
  async () => {
    server.link.muted = true
    await sleep(draw(50))
    server.link.muted = false
  },
  async () => {
    await Promise.race([server.link.stallAfter(draw(100_000)), sleep(50)])
    await sleep(draw(LONG ? 8000 : 50))
    server.link.resume()
  },
  // It takes the nodes 20 s to notice this one.
  () => (LONG ? server.link.freeze() : server.link.cut()),
]

/** Makes one send or reply. If the daemon dies under it, `finish` repeats it under the same key. */
function begin(node, text) {
  const label = 'abc'[draw(3)]
  const answerable = node.inbox.filter(
    ({ session, from_name }) => session === label && !from_name.startsWith('xmsg@'),
  )
  const original = draw(4) === 0 ? answerable.at(-1) : undefined
  const to = original
    ? otherOf(node).sent.find((mail) => mail.text === original.text).label
    : ['a', 'b', 'c', 'nobody'][draw(4)]
  const mail = { text, label, to, hasFile: draw(2) === 0 }
  node.sent.push(mail)
  const attempt = async () => {
    const agent = node.agents[label]
    const files = mail.hasFile ? [await agent.attach('file', fileOf(text))] : undefined
    const fields = { text, idempotency_key: text }
    return original
      ? agent.reply(original.message_id, files, fields)
      : agent.send(`${to}@${otherOf(node).name}`, files, fields)
  }
  const first = attempt().catch(() => undefined)
  return async function finish() {
    const answer = (await first) ?? (await attempt())
    if (answer.error) assert.deepEqual([to, answer.error], ['nobody', 'not_found'], answer.detail)
    mail.id = answer.message_id ?? answer.reply?.pushedMessageId
  }
}

t.test(`${ROUNDS} faults, seed ${SEED}`, { timeout: ROUNDS * 30_000 + PATIENCE_MS }, async (t) => {
  await Promise.all(nodes.map(start))
  must(await joinWith(laptop, await invite(t, server)))
  for (let round = 0; round < ROUNDS; round++) {
    const sends = nodes.flatMap((node) =>
      Array.from({ length: SENDS_A_ROUND }, (_, at) => begin(node, `${round} ${node.name} ${at}`)),
    )
    // The pause only picks the moment of the fault.
    await sleep(draw(40))
    await FAULTS[round < FAULTS.length ? (round + SEED) % FAULTS.length : draw(FAULTS.length)]()
    await Promise.all(sends.map((finish) => finish()))
    for (const node of nodes) node.inbox.push(...(await drain(node)))
  }

  server.link.resume()
  const isEmpty = async (node) => {
    server.link.resume()
    const { held } = must(await asOwner(node, 'list_peers')).peers[0]
    for (const each of nodes) each.inbox.push(...(await drain(each)))
    return held === 0
  }
  for (const node of nodes) await until('the outbox to empty', () => isEmpty(node), PATIENCE_MS)

  for (const node of nodes) {
    const { inbox, agents } = otherOf(node)
    const accepted = node.sent.filter(({ id }) => id)
    const fates = accepted.map(({ id, text, to }) => ({
      to,
      arrivals: inbox
        .filter((frame) => frame.text === text)
        .map(({ message_id, session }) => [message_id === id, session]),
      noticed: node.inbox.some((frame) => frame.from_name.startsWith('xmsg@') && frame.text.includes(id)),
    }))
    const expected = accepted.map(({ to }) => ({
      to,
      arrivals: to === 'nobody' ? [] : [[true, to]],
      noticed: to === 'nobody',
    }))
    t.same(fates, expected, `${accepted.length} from the ${node.name}`)
    for (const label of 'abc') {
      const rounds = inbox
        .filter(({ session }) => session === label)
        .flatMap(({ text }) => /^\d+/.exec(text) ?? [])
      t.same(
        rounds,
        rounds.toSorted((a, b) => a - b),
        `in order for ${label}`,
      )
    }
    for (const { id, to, text } of accepted.filter(({ hasFile, to }) => hasFile && to !== 'nobody')) {
      await until(
        'a file',
        async () => (server.link.resume(), await agents[to].read(id)).status === 'ok',
        PATIENCE_MS,
      )
      assert.deepEqual(await agents[to].readAll(id), fileOf(text))
    }
  }
})
