import { createHash } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { chooseIdentity, forgetOwnAddress, listOwnAddresses } from '../../dist/client/identity/own-address.js'
import { site } from '../client/transports.js'
import { jsonLines } from '../support/commands.js'

const { box, local, open } = await site(t)
const { stateDir } = box
Object.assign(process.env, { XMSG_AGENT_SOCK: box.sockets.agent, XMSG_REGISTER_SOCK: box.sockets.register })

/** Connects as an MCP server does. */
async function server(t, facts) {
  return open(t, { ...local, ...(await chooseIdentity({ ...facts, claim: true, stateDir })) })
}

/** A server that has ended, so that the commands, which are children of this process, are not traced to it. */
async function parked(t, facts, work = () => {}) {
  const client = await server(t, facts)
  const result = await work(client)
  await client.close()
  return { ...client.identity, result }
}

async function whoAmI(args, env) {
  const { stdout, stderr } = await box.run(['who', ...args], { env })
  return /(\S+@\S+) .*\(you\)$/m.exec(stdout)?.[1] ?? stderr
}

t.test("a command in an agent's shell is that agent", async (t) => {
  const claude = await parked(t, { session: 'claude' }, async (client) => {
    const attachments = [await client.attach({ name: 'own.txt', data: Buffer.from('own') })]
    return (await client.send({ to: client.identity.address, text: 'note', attachments })).message_id
  })
  const codex = await parked(t, { session: 'codex', thread: true })
  const env = { CLAUDE_CODE_SESSION_ID: 'claude' }
  t.has(await box.run(['get', claude.result, '0', '-o', '-'], { env }), { code: 0, stdout: 'own' })
  t.equal(await whoAmI([], { ...env, CODEX_THREAD_ID: 'codex' }), codex.address)
  t.equal(await whoAmI(['--session', 'codex'], env), codex.address)
  t.match(await whoAmI(['--session', 'unknown']), /not_found: no MCP server/)

  const { stdout } = await box.run(['inbox', '--as', claude.label, '--json'])
  t.strictSame(
    jsonLines(stdout).map(({ message_id }) => message_id),
    [claude.result],
    '--as with its label is that agent too',
  )
})

t.test('a session that no server has had, or a malformed one, names nobody', async (t) => {
  for (const session of ['unknown', '../mcp-labels/claude', 'x'.repeat(300)]) {
    t.strictSame(await chooseIdentity({ session, stateDir }), { stateDir })
  }
})

t.test('the shell follows a server that was given --as, and back again', async (t) => {
  const inShell = async () => {
    const client = await open(t, { ...local, ...(await chooseIdentity({ session: 'named', stateDir })) })
    await client.close()
    return client.identity.address
  }
  const named = await parked(t, { session: 'named', as: 'reviewer' })
  t.equal(await inShell(), named.address)
  const own = await parked(t, { session: 'named' })
  t.not(own.address, named.address)
  t.equal(await inShell(), own.address)
})

t.test('threads and the default agent of one process are agents of their own', async (t) => {
  const facts = [{ session: 'one', thread: true }, { session: 'two', thread: true }, { session: 'rest' }]
  const first = await server(t, facts[0])
  const clients = [first, ...(await Promise.all(facts.slice(1).map((each) => server(t, each))))]
  t.equal(new Set(clients.map(({ identity }) => identity.address)).size, 3)
})

t.test('a label that two agents have is ambiguous', async (t) => {
  const byEnding = new Map()
  let twins
  for (let n = 0; !twins; n++) {
    const ending = createHash('sha256').update(`s${n}`).digest('hex').slice(0, 4)
    if (byEnding.has(ending)) twins = [byEnding.get(ending), `s${n}`]
    byEnding.set(ending, `s${n}`)
  }
  const { label } = await parked(t, { session: twins[0] })
  await parked(t, { session: twins[1] })
  await t.rejects(chooseIdentity({ as: label, stateDir }), { code: 'ambiguous', detail: /--session/ })
})

t.test("an agent's token is found again, and its address is released only when idle", async (t) => {
  const client = await server(t, { session: 'old' })
  const { label, address } = client.identity
  const [made] = jsonLines((await box.run(['token', 'create', label, '--json'])).stdout)
  const [{ tokens }] = jsonLines((await box.run(['token', 'ls', '--json'])).stdout)
  t.strictSame(
    tokens.map((token) => [token.id, token.label, token.address]),
    [[made.id, label, address]],
  )

  const isListed = async () => (await listOwnAddresses(stateDir)).some(({ sessionId }) => sessionId === 'old')
  t.strictSame([await forgetOwnAddress('old', stateDir), await isListed()], ['live', true])
  await client.close()
  t.strictSame([await forgetOwnAddress('old', stateDir), await isListed()], ['released', false])
  t.equal(await forgetOwnAddress('old', stateDir), 'absent')
  const left = readdirSync(join(stateDir, 'xmsg-identities'), { recursive: true })
  t.strictSame(
    left.filter((name) => /[_/]old\b/.test(name)),
    [],
  )
  await t.rejects((await server(t, { as: 'bob' })).send({ to: address, text: 'anyone?' }), { code: 'gone' })
})
