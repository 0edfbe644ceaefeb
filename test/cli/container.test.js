// An agent that shares nothing with the daemon but loopback: another uid, its own PIDs and mounts, no sockets.
import { randomBytes } from 'node:crypto'
import { chownSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { site } from '../client/transports.js'
import { commands, jsonLines } from '../support/commands.js'
import { sandbox, until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { needs } from '../support/store.js'

const NOBODY = 65534

/** Covers `hidden` with an empty folder. The right to read stays, since the checkout may lie in root's home. */
function isolated(hidden) {
  const user = `--reuid ${NOBODY} --regid ${NOBODY} --clear-groups --pdeathsig keep`
  const reading = '--inh-caps +dac_read_search --ambient-caps +dac_read_search'
  const script = `mount -t tmpfs none "$0" && exec setpriv ${user} ${reading} "$@"`
  return ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc', 'sh', '-c', script, hidden]
}

t.test(
  'a contained agent works by token, until that is revoked',
  { skip: process.getuid() !== 0 && 'needs root' },
  async (t) => {
    const { box, url, bySockets, log, stop } = await site(t, ['--no-anonymous', '--log-level', 'debug'])
    const alice = await bySockets(t, 'alice')
    const [{ id, token, address }] = jsonLines((await box.run(['token', 'create', 'guest', '--json'])).stdout)

    const container = sandbox(t)
    const { write, read } = commands(container)
    chownSync(container.dir, NOBODY, NOBODY)
    const inside = {
      under: isolated(box.dir),
      env: { XMSG_URL: url, XMSG_TOKEN: token, NODE_V8_COVERAGE: '' },
    }
    const outputs = []
    async function run(...args) {
      const result = await container.run(args, inside)
      outputs.push(result.stdout, result.stderr)
      return result
    }
    async function sendToGuest(name, data) {
      const attachments = [await alice.attach({ name, data })]
      return (await alice.send({ to: 'guest', text: name, attachments })).message_id
    }
    async function replyTo(messageId) {
      const [{ pushedMessageId, replierSessionId }, ...more] = await alice.replies({ messageId })
      t.strictSame([replierSessionId, more], [address.split('@')[0], []])
      return (await alice.readAttachment({ messageId: pushedMessageId, index: 0 })).data
    }

    const [program, ...args] = inside.under
    const seen = await container.launch(program, [...args, 'sh', '-c', `echo $$ $(id -u) $(ls ${box.dir})`])
      .exited
    t.equal(seen.stdout, `1 ${NOBODY}\n`, 'it is PID 1, another user, and sees no socket')

    const dump = randomBytes(2_000_000)
    const first = await sendToGuest('dump.bin', dump)
    t.has(await run('inbox', '--save', 'in'), { code: 0, stderr: '' })
    t.ok(read(`in/${first}/dump.bin`).equals(dump))
    t.has(await run('reply', first, write('verdict.txt', 'sound')), { code: 0, stderr: '' })
    t.equal(await replyTo(first), 'sound')

    const mcp = await startMcp(t, container, [], inside)
    const second = await sendToGuest('notes.txt', Buffer.from('Meet at noon.'))
    t.strictSame(
      (await mcp.call('inbox')).messages.map(({ message_id }) => message_id),
      [second],
    )
    t.equal((await mcp.content('read_attachment', { message_id: second, index: 0 }))[1].text, 'Meet at noon.')
    await mcp.call('reply', { message_id: second, text: 'yes', attachments: [{ path: 'verdict.txt' }] })
    t.equal(await replyTo(second), 'sound')

    const follower = container.start(['inbox', '--follow'], inside)
    await alice.send({ to: 'guest', text: 'are you there' })
    await until('the acknowledgement', async () => {
      return (await alice.list({ name: 'guest', details: true })).recipients[0]?.queued === 0
    })
    const refusal = (error) => (outputs.push(error.message), error.code)
    const waiting = mcp.call('inbox', { wait: 50 }).catch(refusal)
    await mcp.call('list')
    t.has(await box.run(['token', 'revoke', id]), { code: 0, stderr: '' })
    const followed = await follower.exited
    t.match(followed, { code: 1, stdout: /are you there/, stderr: /^xmsg-attachments: denied: / })
    t.equal(await waiting, 'denied')
    t.equal(await mcp.call('read_attachment', { message_id: second, index: 0 }).catch(refusal), 'denied')
    t.equal(await mcp.call('send', { to: 'alice', text: 'still here?' }).catch(refusal), 'denied')
    t.match(await run('get', first), { code: 1, stderr: /denied: / })

    const stored = readdirSync(box.dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    await stop()
    t.ok(
      stored.some((text) => text.includes(id)),
      'the search would find what is stored',
    )
    const secret = token.slice('xmsg_'.length)
    t.equal([...stored, log(), followed.stderr, ...outputs].filter((text) => text.includes(secret)).length, 0)
  },
)

const NAMESPACES = [
  'unshare',
  '--user',
  '--map-current-user',
  '--pid',
  '--fork',
  '--kill-child',
  '--mount-proc',
]

t.test(
  'an agent that shares only the socket folder keeps its address',
  needs(...NAMESPACES, 'true'),
  async (t) => {
    const { box, bySockets } = await site(t)
    const alice = await bySockets(t, 'alice')
    const container = sandbox(t)
    const { json, write } = commands(container)
    const inside = { under: NAMESPACES, env: { XDG_RUNTIME_DIR: box.env.XDG_RUNTIME_DIR } }
    const [{ message_id: messageId }] = await json(
      'guest',
      ['send', 'alice', write('a.txt', 'from inside')],
      inside,
    )
    t.equal((await alice.readAttachment({ messageId, index: 0 })).data, 'from inside')
    await alice.reply({ messageId, text: 'seen' })
    const received = await json('guest', ['inbox'], inside)
    t.strictSame(
      received.map(({ text, in_reply_to }) => [text, in_reply_to]),
      [['seen', messageId]],
    )
  },
)
