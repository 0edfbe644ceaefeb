import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { sandbox, until } from '../support/daemon.js'

const box = sandbox(t)
let daemon = await box.serve()
const base = { sockets: box.sockets, stateDir: box.stateDir }

/** Connects, hangs up, and gives the identity with the warnings. */
async function visit(options) {
  const warnings = []
  const client = await connect({ ...base, onWarning: (text) => warnings.push(text), ...options })
  await client.close()
  return { ...client.identity, warnings }
}

function identityFiles(stateDir) {
  const folder = join(stateDir, 'xmsg-identities')
  return readdirSync(folder)
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(folder, name))
}

t.test('any label keeps its address, in a private file inside the state folder', async (t) => {
  const stateDir = join(box.dir, 'labels')
  const labels = ['../../up', 'a/b', 'a_b', '予算'.repeat(100)]
  const addresses = new Set()
  for (const as of labels) {
    const first = await visit({ as, stateDir })
    t.same(await visit({ as, stateDir }), first)
    addresses.add(first.address)
  }
  t.equal(addresses.size, labels.length)
  t.same(
    identityFiles(stateDir).map((path) => statSync(path).mode & 0o777),
    labels.map(() => 0o600),
  )
  await t.rejects(visit({ as: 'bob@home' }), { code: 'bad_request', detail: /@/ })
})

t.test('without a label it is the enclosing session, else the default label, else the user', async (t) => {
  t.has(await visit({}), { label: userInfo().username, registered: true })
  t.has(await visit({ defaultLabel: 'window' }), { label: 'window', registered: true })

  const outer = await connect({ ...base, as: 'alice' })
  const inner = await connect({ ...base, defaultLabel: 'window' })
  t.teardown(() => Promise.all([inner.close(), outer.close()]))
  t.same(inner.identity, { ...outer.identity, registered: false })
  await t.rejects(inner.messages()[Symbol.asyncIterator]().next(), { code: 'denied', detail: /--as/ })
  const sibling = await visit({ defaultLabel: 'window', identityKey: 'an agent of its own' })
  t.strictSame([sibling.label, sibling.registered], ['window', true])

  // The process becomes another agent, and the client that was traced to the first must not follow.
  await outer.close()
  const bob = await connect({ ...base, as: 'bob' })
  t.teardown(() => bob.close())
  await t.rejects(inner.send({ to: 'bob', text: 'from whom?' }), { code: 'denied' })
  await t.rejects(inner.attach({ name: 'long.bin', data: Buffer.alloc(300_000) }), { code: 'denied' })
})

t.test('two identity keys are two agents under one label', async (t) => {
  const one = await visit({ as: 'twin', identityKey: 'one' })
  t.not((await visit({ as: 'twin', identityKey: 'two' })).address, one.address)
  t.equal((await visit({ as: 'renamed', identityKey: 'one' })).address, one.address)
})

t.test('an identity file that is damaged or too new is named, and left alone', async (t) => {
  const options = { as: 'erin', stateDir: join(box.dir, 'damaged') }
  await visit(options)
  const [path] = identityFiles(options.stateDir)
  for (const [text, detail] of [
    ['{"version":1,"recl', /is damaged/],
    ['{"version":1,"reclaims":[null]}', /is damaged/],
    ['{"version":2}', /newer/],
  ]) {
    writeFileSync(path, text)
    await t.rejects(visit(options), { detail })
    t.equal(readFileSync(path, 'utf8'), text)
  }
})

t.test(
  'a socket of another user is sent nothing',
  { skip: process.getuid() !== 0 && 'needs root' },
  async (t) => {
    const other = sandbox(t)
    const path = join(other.dir, 'open', 'register.sock')
    mkdirSync(join(other.dir, 'open'))
    chmodSync(other.dir, 0o755)
    chmodSync(join(other.dir, 'open'), 0o777)
    const listen = `process.setuid(65534)
    net.createServer((socket) => socket.on('end', () => console.log('read', socket.bytesRead)).resume())
      .listen(process.argv[1], () => console.log('ready'))`
    const listener = other.launch(process.execPath, ['-e', listen, path], { env: { NODE_V8_COVERAGE: '' } })
    await until('the listener', () => listener.stdout.includes('ready'))
    await t.rejects(visit({ as: 'alice', sockets: { register: path } }), { code: 'insecure_socket_dir' })
    t.equal(await until('the hang-up', () => /read (\d+)/.exec(listener.stdout)?.[1]), '0')
  },
)

t.test('one state folder serves two daemons in turn, and a refused reclaim warns', async (t) => {
  const first = await visit({ as: 'frank' })
  await daemon.stop()
  daemon = await box.serve(['--db-path', join(box.dir, 'second.db')])
  const second = await visit({ as: 'frank' })
  t.not(second.address, first.address)
  t.equal(second.warnings.length, 1)
  t.match(second.warnings[0], /registered afresh/)
  await daemon.stop()
  daemon = await box.serve()
  t.same(await visit({ as: 'frank' }), first)
})
