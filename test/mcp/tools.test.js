import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { until } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { allPages, filesIn, noise, sessionBox, sha256 } from '../support/session.js'

const box = await sessionBox(t)
await box.serve(['--max-attachment-bytes', '1MiB', '--max-body', '8KiB'])
const [alice, bob] = await Promise.all([
  startMcp(t, box, ['--as', 'alice', '--session', 'chat']),
  startMcp(t, box, ['--as', 'bob', '--no-images', '--attach-path-root', join(box.dir, 'run')]),
])
await bob.call('list')

const send = (...attachments) => alice.call('send', { to: 'bob', text: 'files', attachments })
const idsOf = ({ messages }) => messages.map(({ message_id }) => message_id)

/** Sends files to bob, and gives the message as his inbox has it. */
async function deliver(...attachments) {
  await send(...attachments)
  const { messages } = await bob.call('inbox')
  assert.equal(messages.length, 1)
  return messages[0]
}

t.test('the tools, each with as_agent', async (t) => {
  const { tools } = await alice.client.listTools()
  const files = [
    'list_attachments',
    'read_attachment',
    'search_attachment',
    'overview_attachment',
    'compare_attachments',
    'query_attachment',
    'write_attachment',
    'revoke_attachment',
  ]
  t.strictSame(
    tools.map(({ name }) => name),
    ['list', 'send', 'reply', 'replies', 'inbox', ...files],
  )
  const bytes = Buffer.byteLength(JSON.stringify(tools))
  t.ok(bytes < 15_000, `their definitions take ${bytes} bytes`)
  t.ok(tools.every(({ inputSchema, outputSchema }) => inputSchema.properties.as_agent && !outputSchema))
  await t.rejects(alice.call('inbox', { as_agent: 'child' }), { code: 'denied' })
  const { self } = await alice.call('list', { as_agent: 'child' })
  for (const as_agent of ['', null, self.address.split('@')[0]]) {
    t.strictSame(await alice.call('inbox', { as_agent }), { messages: [] })
  }
})

t.test('a wrong call names its fault', async (t) => {
  for (const [tool, input, message] of [
    ['send', { to: 'bob' }, /text/],
    ['send', { to: 'bob', text: 'a', files: [] }, /unknown field files/],
    ['send', { to: 'bob', text: 'a', attachments: [7] }, /attachments\.0 must be object/],
    ['read_attachment', { index: 1 }, /either id, or message_id and index/],
    ['read_attachment', { id: 'abc123' }, /64/],
    ['inbox', { wait: -1 }, /wait/],
  ]) {
    await t.rejects(alice.call(tool, input), { code: 'bad_request', message })
  }
  await t.rejects(alice.call('shout'), /shout not found/)
})

t.test('a null stands for an argument that was left out, in an entry too', async (t) => {
  const { message_id, attachments } = await deliver({ name: 'n.md', text: 'n', path: null, id: null })
  t.strictSame(attachments, [{ name: 'n.md', size: 1, media_type: 'text/markdown', sha256: sha256('n') }])
  t.equal((await bob.content('read_attachment', { message_id, index: 0, id: null }))[1].text, 'n')
  await t.rejects(send(null), { code: 'bad_request', message: /attachments\.0 must be object/ })
})

t.test('when one file fails, no message goes', async (t) => {
  const { id } = await box.add('private.txt', 'private')
  const identity = filesIn(box.stateDir).find((name) => /^xmsg-identities\/bob.*json$/.test(name))
  writeFileSync(join(box.dir, 'Shot 9.41\u202fAM.png'), 'x')
  writeFileSync(join(box.dir, 'cafe\u0301.md'), 'x')
  writeFileSync(join(box.dir, 'big'), randomBytes(2 ** 20 + 1))
  symlinkSync(join(box.folder, `${id}.bin`), join(box.dir, 'link'))
  const good = { name: 'good.txt', text: 'good' }
  for (const [entry, code, message = /attachments\[1\]/] of [
    [{ path: 'absent.txt' }, 'bad_request'],
    [{ path: 'Shot 9.41 AM.png' }, 'bad_request', /Shot 9\.41\u202fAM\.png/],
    [{ path: 'café.md' }, 'bad_request', /cafe\u0301\.md/],
    [{ path: 'big' }, 'payload_too_large', /--max-attachment-bytes/],
    [{ path: 'link' }, 'denied'],
    [{ path: join(box.folder, '.lock') }, 'denied'],
    [{ path: join(box.stateDir, identity) }, 'denied'],
    [{ path: box.dbPath }, 'denied'],
    [{ text: 'nameless' }, 'bad_request'],
    [{ ...good, path: 'big' }, 'bad_request'],
    [{ id: sha256('unknown') }, 'not_found'],
  ]) {
    await t.rejects(send(good, entry), { code, message }, JSON.stringify(entry))
  }
  await t.rejects(send(...Array(9).fill(good)), {
    code: 'bad_request',
    message: /--max-attachments-per-message/,
  })
  const outsideRoot = { to: 'bob', text: 'a', attachments: [{ path: 'cafe\u0301.md' }] }
  await t.rejects(bob.call('send', outsideRoot), { code: 'denied', message: /--attach-path-root/ })
  t.strictSame(await bob.call('inbox'), { messages: [] })
})

t.test('files go by id and from memory, and are forwarded by id', async (t) => {
  const { id } = await box.add('table.csv', 'a,b\n')
  await alice.call('write_attachment', { target: '~/memory/t.tsv', fromAttachment: id })
  const { message_id, attachments } = await deliver({ id: `attachment:${id}` }, { path: '~/memory/t.tsv' })
  const ref = { name: 'table.csv', size: 4, media_type: 'text/csv', sha256: id }
  t.strictSame(attachments, [ref, { ...ref, name: 't.tsv', media_type: 'text/tab-separated-values' }])

  const entry = { id, name: 'table.csv', size: 4, mediaType: 'text/csv' }
  const listed = await bob.call('list_attachments', { message_id })
  t.equal(listed.attachments.length, 2)
  t.match(listed.attachments, [
    { ...entry, message_id, index: 0, expires_at: Number },
    { id, index: 1 },
  ])
  const own = (await alice.call('list_attachments')).attachments.filter(({ name }) => name === 'table.csv')
  t.equal(own.length, 2)
  t.match(own, [
    { ...entry, createdAt: Number },
    { ...entry, message_id },
  ])

  const back = [{ id, name: 'back.csv', media_type: 'text/csv' }]
  const { reply } = await bob.call('reply', { message_id, text: 'back', attachments: back })
  t.strictSame(reply.attachments, [{ ...ref, name: 'back.csv' }])
  t.strictSame(idsOf(await alice.call('inbox')), [reply.pushedMessageId])
})

t.test('pages are whole although max-body is smaller', async (t) => {
  const text = '漢字'.repeat(50_000)
  const utf16 = await box.add('utf16.txt', Buffer.from(`\ufeff${text}`, 'utf16le'))
  const { message_id } = await deliver({ name: 'utf8.txt', text }, { id: utf16.id })
  for (const file of [{ id: sha256(text) }, { message_id, index: 1 }]) {
    const pages = await allPages((offset) => bob.content('read_attachment', { ...file, offset }))
    t.ok(pages.map((page) => page.text).join('') === text)
    t.equal(pages.length, 10)
  }
  t.has(await bob.call('read_attachment', { message_id, index: 0, length: 7 }), { length: 6, next: 6 })
  await t.rejects(bob.call('read_attachment', { message_id, index: 0, offset: 1 }), { code: 'bad_request' })
})

t.test('files that have no view keep their bytes', async (t) => {
  const png = await (await noise(8, 8)).png().toBuffer()
  for (const [name, data, reason] of [
    ['a.txt', Buffer.alloc(0), /empty/],
    ['a.png', Buffer.alloc(0), /empty/],
    ['whole.png', png, /does not accept images/],
    ['cut.png', png.subarray(0, 33), /image/],
    ['old.txt', Buffer.from('6e61ef7665208035', 'hex'), /not UTF-8/],
  ]) {
    writeFileSync(join(box.dir, name), data)
    const { message_id } = await deliver({ path: name })
    const content = await bob.content('read_attachment', { message_id, index: 0 })
    t.match(content, { length: 1, 0: { text: reason } }, name)
    const { path } = await bob.call('write_attachment', {
      target: `~/memory/${name}`,
      fromAttachment: sha256(data),
    })
    t.strictSame(readFileSync(path), data)
  }
})

t.test('raw gives the same Range for a session file as the daemon does for a message', async (t) => {
  for (const data of [Buffer.from('\ufeffa🙂b'), Buffer.from('fffe6100e9000a00', 'hex')]) {
    const { id } = await box.add('raw.txt', data)
    const { message_id } = await deliver({ id })
    for (const range of [
      {},
      { length: 5 },
      { offset: 4, length: 1 },
      { offset: 5 },
      { offset: data.length },
      { offset: 99 },
    ]) {
      const read = (mcp, file) =>
        mcp.call('read_attachment', { ...file, ...range, raw: true }).catch(({ code }) => code)
      const expected = await read(bob, { message_id, index: 0 })
      t.strictSame([await read(alice, { id }), await read(bob, { id })], [expected, expected])
    }
    const whole = await alice.call('read_attachment', { id, raw: true })
    t.strictSame(Buffer.from(whole.data, whole.encoding), data)
  }
})

t.test('inbox gives each message once, and acknowledges it', async (t) => {
  const sent = [await send(), await send()]
  const results = await Promise.all([bob.call('inbox'), bob.call('inbox'), bob.call('inbox')])
  t.strictSame(results.map(idsOf), [[sent[0].message_id, sent[1].message_id], [], []])
})

t.test('inbox leaves what would crowd the context for the next call', async (t) => {
  for (let count = 0; count < 40; count++)
    await alice.call('send', { to: 'bob', text: `${count} `.padEnd(900, '.') })
  const [first, second] = [await bob.call('inbox'), await bob.call('inbox')]
  t.strictSame([first.more, second.more], [true, undefined])
  const numbers = [...first.messages, ...second.messages].map(({ text }) => parseInt(text))
  t.strictSame(numbers, [...Array(40).keys()])
})

t.test('a cancelled inbox acknowledges nothing', async (t) => {
  const cancel = new AbortController()
  const waiting = bob.call('inbox', { wait: 60 }, { signal: cancel.signal })
  await bob.call('list')
  cancel.abort()
  await t.rejects(waiting)
  await bob.call('list')
  const { message_id } = await send()
  t.strictSame(idsOf(await bob.call('inbox', { wait: 30 })), [message_id])
})

t.test('nor does one whose result could not be written', async (t) => {
  const server = box.start(['mcp', '--as', 'carol'], { keepStdin: true })
  const write = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  const hello = {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  }
  write({ id: 1, method: 'initialize', params: hello })
  write({ id: 2, method: 'tools/call', params: { name: 'list' } })
  await until('the server to register', () => server.stdout.includes('carol'))
  server.child.stdout.destroy()
  const { message_id } = await alice.call('send', { to: 'carol', text: 'keep this' })
  write({ id: 3, method: 'tools/call', params: { name: 'inbox' } })
  await until('the server to notice', () => server.stderr.includes('EPIPE'))
  server.child.stdin.end()
  t.equal((await server.exited).code, 0)
  t.equal(JSON.parse((await box.run(['inbox', '--as', 'carol', '--json'])).stdout).message_id, message_id)
})
