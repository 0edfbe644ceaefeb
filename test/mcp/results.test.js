// No result is so large that an agent program would cut it.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { limitsFor } from '../../dist/mcp/calls/limits.js'
import { allowedWait } from '../../dist/mcp/tools/receiving.js'
import { startMcp, textBytes } from '../support/mcp.js'
import { allPages, longCsv, noise, sessionBox, sha256 } from '../support/session.js'

const box = await sessionBox(t)
await box.serve()
const connectAs = (as) => connect({ as, sockets: box.sockets, stateDir: box.stateDir })
const other = await connectAs('other')
t.teardown(() => other.close())

/** A server whose every result is checked against `maxBytes` and opencode's count of lines. */
async function startBounded(as, maxBytes, flags, clientName) {
  const mcp = await startMcp(t, box, ['--as', as, '--session', 'chat', ...flags], { clientName })
  async function content(...call) {
    const blocks = await mcp.content(...call)
    const lines = blocks
      .map(({ text = '' }) => text)
      .join('\n')
      .split('\n').length
    if (textBytes(blocks) > maxBytes || lines > 1900)
      t.fail(`${call[0]}: ${textBytes(blocks)} bytes, ${lines} lines`)
    return blocks
  }
  await content('list')
  const call = async (...args) => JSON.parse((await content(...args))[0].text)
  const whole = async (file) =>
    (await allPages((offset) => content('read_attachment', { ...file, offset })))
      .map(({ text }) => text)
      .join('')
  return { as, client: mcp.client, content, call, whole }
}

const [codex, opencode, small] = await Promise.all([
  startBounded('codex', 8000, [], 'codex-mcp-client'),
  startBounded('opencode', 33_500, [], 'opencode'),
  startBounded(
    'small',
    2000,
    ['--max-result-bytes', '2000', '--max-image-bytes', '20KB'],
    'codex-mcp-client',
  ),
])

t.test(
  'the tool definitions stay under 15,000 bytes, and say which tools reach out or take away',
  async (t) => {
    const { tools } = await codex.client.listTools()
    const bytes = Buffer.byteLength(JSON.stringify(tools))
    t.ok(bytes < 15_000, `${bytes} bytes`)
    const marked = (hint) =>
      tools
        .filter(({ annotations }) => !annotations.readOnlyHint && annotations[hint] !== false)
        .map(({ name }) => name)
    t.strictSame(marked('openWorldHint'), ['send', 'reply'])
    t.strictSame(marked('destructiveHint'), ['inbox', 'write_attachment', 'revoke_attachment'])
  },
)

t.test('each program has a default limit, which the flag outranks', async (t) => {
  const programs = [undefined, 'gemini', 'opencode', 'claude-code', 'codex']
  t.strictSame(
    programs.map((program) => limitsFor(program, {}).maxBytes),
    [32_000, 32_000, 32_000, 22_500, 6500],
  )
  t.equal(limitsFor('codex', { maxResultBytes: 40_000 }).maxResultBytes, 40_000)
  t.match(await box.run(['mcp', '--max-result-bytes', '100']), { code: 2, stderr: /least allowed is 2000/ })
})

t.test('a wait ends at 50 s, before a client gives the call up', async (t) => {
  t.equal(allowedWait(60), 50)
  if (process.env.LONG_TESTS) t.strictSame(await opencode.call('inbox', { wait: 60 }), { messages: [] })
})

t.test('every line of a long file arrives through paging', async (t) => {
  const numbers = `${Array.from({ length: 30_001 }, (_, line) => 100_000 + line).join('\n')}\n`
  for (const [mcp, text] of [
    [opencode, numbers],
    [codex, longCsv(3000)],
    [small, longCsv(100)],
  ]) {
    const { id } = await box.add('long.csv', text)
    t.ok((await mcp.whole({ id })) === text, mcp.as)
    const ranges = []
    for (let offset = 0; offset !== undefined; offset = ranges.at(-1).next) {
      ranges.push(await mcp.call('read_attachment', { id, offset, raw: true }))
    }
    t.ok(ranges.map(({ data }) => data).join('') === text, 'raw')
  }
})

t.test('--max-image-bytes bounds a picture', async (t) => {
  const { id } = await box.add('noise.png', await (await noise(400, 400)).png().toBuffer())
  const [, { type, data }] = await small.content('read_attachment', { id })
  t.equal(type, 'image')
  t.ok(Buffer.byteLength(data, 'base64') <= 20_000)
})

t.test('a long message is shortened, and its full_text holds it whole', async (t) => {
  const text = 'a "quoted" line 🙂\n'.repeat(600)
  for (const mcp of [codex, small]) {
    for (const words of ['before', text, 'after']) await other.send({ to: mcp.as, text: words })
    const results = [await mcp.call('inbox'), await mcp.call('inbox')]
    if (results[1].more) results.push(await mcp.call('inbox'))
    const [before, long, after, ...rest] = results.flatMap(({ messages }) => messages)
    t.strictSame([before.text, after.text, rest], ['before', 'after', []])
    t.equal(long.full_text, sha256(text))
    t.ok((await mcp.whole({ id: long.full_text })) === text)
    const offset = Number(/offset (\d+)/.exec(long.note)[1])
    const [, page] = await mcp.content('read_attachment', { id: long.full_text, offset })
    t.ok(long.text.length > 0 && text.startsWith(long.text + page.text), 'the note says where to read on')
  }
})

t.test('a long message that cannot be kept stays queued, and holds up no other', async (t) => {
  const mcp = await startMcp(t, box, ['--as', 'cramped', '--session', 'cramped'])
  await mcp.call('list')
  const inTheWay = join(box.stateDir, 'session-attachments', 'cramped')
  rmSync(inTheWay, { recursive: true, force: true })
  mkdirSync(join(inTheWay, '..'), { recursive: true })
  writeFileSync(inTheWay, '')
  const text = 'x'.repeat(40_000)
  for (const words of [text, 'short']) await other.send({ to: 'cramped', text: words })
  const { messages, note } = await mcp.call('inbox')
  t.strictSame(
    messages.map((message) => message.text),
    ['short'],
  )
  t.match(note, /too long to show/)
  await t.rejects(mcp.call('inbox'), /too long to show, and stays unread/)
  rmSync(inTheWay)
  t.strictSame(
    (await mcp.call('inbox')).messages.map(({ full_text }) => full_text),
    [sha256(text)],
  )
})

t.test('many long replies come one result at a time, and after goes on', async (t) => {
  const { message_id } = await opencode.call('send', { to: 'other', text: 'report' })
  const texts = Array.from({ length: process.env.LONG_TESTS ? 100 : 25 }, (_, number) =>
    `${number} `.padEnd(60_000, '.'),
  )
  for (const text of texts) await other.reply({ messageId: message_id, text })
  const ids = []
  for (let after, more = true; more;) {
    const result = await opencode.call('replies', { message_id, after })
    ids.push(...result.replies.map(({ full_text }) => full_text))
    ;[after, more] = [result.replies.at(-1).seq, result.more]
  }
  t.strictSame(ids, texts.map(sha256))

  const waiting = opencode.call('replies', { message_id, after: texts.length, wait: 30 })
  await other.reply({ messageId: message_id, text: 'one more' })
  t.strictSame(
    (await waiting).replies.map(({ seq, text }) => [seq, text]),
    [[texts.length + 1, 'one more']],
  )
})

t.test('lists, echoes and errors are bounded too', async (t) => {
  const crowd = await Promise.all(Array.from({ length: 12 }, (_, number) => connectAs(`crowd-${number}`)))
  t.teardown(() => Promise.all(crowd.map((client) => client.close())))
  t.match(await small.call('list'), { self: { label: 'small' }, note: /recipients .* did not fit/ })

  const attachments = Array.from({ length: 8 }, (_, number) => ({
    name: `${number}<`.padEnd(200, 'n'),
    text: 'n',
  }))
  const { message_id } = await small.call('send', { to: 'small', text: 'eight files', attachments })
  t.match((await small.call('inbox')).messages[0], { text: 'eight files', note: /It has 8 files/ })
  const { reply } = await small.call('reply', { message_id, text: 'y'.repeat(50_000), attachments })
  t.match(reply.note, /went whole/)
  t.equal((await small.call('replies', { message_id })).replies[0].full_text, sha256('y'.repeat(50_000)))
  await small.call('list_attachments')
  t.match((await small.call('revoke_attachment', { message_id })).note, /All 8 files/)
  for (let number = 10; number < 50; number++) {
    mkdirSync(join(box.dir, 'apps', `${number}`), { recursive: true })
    for (const name of ['.env', 'main.js']) writeFileSync(join(box.dir, 'apps', `${number}`, name), name)
  }
  const { left_out } = await small.call('send', { to: 'other', text: 'apps', attachments: ['apps'] })
  t.equal(left_out.at(-1), `and ${40 - (left_out.length - 1)} more`)
  const error = await small.call('list', { ['z'.repeat(9000)]: 1 }).catch(({ message }) => message)
  t.match(error, /^bad_request: unknown field z+…$/)
  t.ok(Buffer.byteLength(error) <= 2000)
})
