// A server and a laptop, each in a network namespace, driven by the commands. LONG_TESTS=1 sends 200 MB each way.
import assert from 'node:assert/strict'
import t from 'tap'
import { LONG } from '../../faults/support.js'
import { commands, jsonLines } from '../../support/commands.js'
import { sandbox, until } from '../../support/daemon.js'
import { startMcp } from '../../support/mcp.js'
import { asOwner } from '../../support/pairing.js'
import { needs, seededBytes } from '../../support/store.js'
import { must, openHarness, sha256 } from '../../support/wire.js'

const FILE_BYTES = LONG ? 200_000_000 : 1_000_000
const ADDRESSES = { server: '192.0.2.1', laptop: '192.0.2.2' }
const FIREWALL = `table inet laptop {
  chain input { type filter hook input priority 0; policy drop; ct state established,related accept; }
}`
const NAMESPACES = needs('unshare', '-Urn', 'sh', '-c', 'ip link add type veth && nft list ruleset')

/** Two machines with nothing but a cable between them. `under` runs a program on one. */
async function machines(t) {
  const hold = async (box, name, command) => {
    const holder = box.launch(command[0], [...command.slice(1), 'sh', '-c', 'echo && exec cat'], {
      keepStdin: true,
    })
    await until('a namespace', () => holder.stdout)
    const under = ['nsenter', `--target=${holder.child.pid}`, '--user', '--net', '--preserve-credentials']
    const shell = (script, input) =>
      box.launch(under[0], [...under.slice(1), 'bash', '-ec', script], { input }).exited
    return { ...box, ...commands(box), name, pid: holder.child.pid, under, shell }
  }
  const server = await hold(sandbox(t), 'server', ['unshare', '-Urn'])
  const laptop = await hold(sandbox(t), 'laptop', [...server.under, 'unshare', '-n'])
  const up = (name) => `ip address add ${ADDRESSES[name]}/24 dev eth0; ip link set eth0 up`
  for (const { code, stderr } of [
    await server.shell(`ip link add eth0 type veth peer name eth0 netns ${laptop.pid}; ${up('server')}`),
    await laptop.shell(`${up('laptop')}; nft -f -`, FIREWALL),
  ]) {
    assert.equal(code, 0, stderr)
  }
  return { server, laptop }
}

/** Starts a machine's daemon, with no flag about peers. Its agent keeps its address. */
async function start(machine) {
  machine.daemon = await machine.serve(['--max-attachment-bytes=256MiB'], { under: machine.under })
  machine.harness = await openHarness(machine.sockets)
  machine.agent = await machine.harness.join('agent', machine.agent?.reclaim)
}

async function receive({ harness }) {
  const frame = await harness.call('poll', { wait: 30 })
  must(await harness.call('ack', { session: frame.session, message_id: frame.message_id }))
  return frame
}

async function output(machine, ...args) {
  const { code, stdout, stderr } = await machine.run(args)
  assert.equal(code, 0, stderr)
  return stdout
}

t.test('a laptop that lets no connection in', { ...NAMESPACES, timeout: 600_000 }, async (t) => {
  const { server, laptop } = await machines(t)
  await Promise.all([start(server), start(laptop)])
  const directions = [
    [server, laptop],
    [laptop, server],
  ]

  await t.test('pairs in two commands', async (t) => {
    const knock = await server.shell(`timeout 0.3 bash -c '</dev/tcp/${ADDRESSES.laptop}/7800'`)
    t.equal(knock.code, 124, 'a call to the laptop is not even refused')
    const reach = ['--listen', '0.0.0.0:7800', '--address', `${ADDRESSES.server}:7800`]
    const code = await output(server, 'peer', 'invite', ...reach, '--name', 'laptop', '--files')
    t.match(await output(laptop, 'peer', 'join', code, '--name', 'server', '--files'), /files cross too/)
    t.match(await output(server, 'who', '--as', 'user'), /^agent@laptop +live/m)
  })

  for (const [from, to] of directions) {
    await t.test(`a file goes from the ${from.name} to the ${to.name}`, async (t) => {
      const bytes = seededBytes(from.name, FILE_BYTES)
      await from.json('user', ['send', `agent@${to.name}`, from.write('large.bin', bytes)])
      const { message_id, attachments } = await receive(to)
      t.equal(attachments[0].sha256, sha256(bytes))
      const end = await until(
        'the file',
        async () => (await to.agent.read(message_id, 0, { offset: FILE_BYTES - 99 })).data,
      )
      t.same(Buffer.from(end, 'base64'), bytes.subarray(-99))
    })
  }

  for (const [from, to] of directions) {
    await t.test(`mail waits while the ${to.name} is off`, async (t) => {
      await to.daemon.stop()
      const ids = []
      for (const text of ['one', 'two']) {
        ids.push(
          must(await from.agent.send(`agent@${to.name}`, [await from.agent.attach(text, text)], { text }))
            .message_id,
        )
      }
      if (from === server) {
        const mcp = await startMcp(t, from, ['--as', 'model'])
        const attachments = [{ name: 'three', text: 'three' }]
        const sent = await mcp.call('send', { to: 'agent@laptop', text: 'three', attachments })
        t.match(sent, { outcome: 'queued', held: true, note: /held/ })
        ids.push(sent.message_id)
        t.match(await output(to, 'peer', 'ls'), /^server +\w+ +down +\d{4}/m, 'it needs no daemon')
      } else {
        const sent = await output(from, 'send', 'agent@server', from.write('three', 'three'), '--as', 'user')
        t.match(sent, /\(queued\)\nIt is held/)
        ids.push(sent.split(' ')[1])
        t.match(await output(from, 'store', 'ls'), / held +three$/m)
      }
      t.match(await from.agent.call('revoke_attachment', { message_id: ids[1] }), { peer: 'unconfirmed' })
      t.match(jsonLines(await output(from, 'peer', 'ls', '--json')), [
        { peers: [{ state: 'down', held: 3 }] },
      ])

      await start(to)
      for (const [index, text] of ['one', 'two', 'three'].entries()) {
        t.match(await receive(to), { message_id: ids[index], text })
        const read = await until('the file', async () => {
          const page = await to.agent.read(ids[index])
          return page.status !== 'pending' && page
        })
        t.match(read, index === 1 ? { error: 'gone' } : { data: text })
      }
      const status = () => from.agent.call('message_status', { message_id: ids[1], details: true })
      await until('the revoke', async () => (await status()).attachments[0].peer === 'dropped')
      t.equal((await status()).attachments[0].read_at, undefined, 'no byte of the revoked file has left')
      t.match(await asOwner(from, 'list_peers'), { peers: [{ state: 'up', held: 0 }] })
      t.match(await to.harness.call('poll', { wait: 0 }), { action: 'timeout' })
    })
  }

  await t.test('is removed', async (t) => {
    t.match(await output(server, 'peer', 'rm', 'laptop'), /^removed laptop/)
    await until(
      'the link to end',
      async () => (await asOwner(laptop, 'list_peers')).peers[0].state === 'down',
    )
  })
})
