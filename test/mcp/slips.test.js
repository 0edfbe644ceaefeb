import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startMcp } from '../support/mcp.js'
import { noise, sessionBox, sha256 } from '../support/session.js'

const box = await sessionBox(t)
await box.serve()
const mcp = await startMcp(t, box, ['--as', 'me', '--session', 'chat'])
const { tools } = await mcp.client.listTools()
for (const name of ['a.txt', 'b.txt']) writeFileSync(join(box.dir, name), `one\n${name}\nthree\n`)

/** Sends files to itself, and gives the message as the inbox has it. */
async function deliver(attachments) {
  await mcp.call('send', { to: 'me', text: 'files', attachments })
  const { messages } = await mcp.call('inbox', { wait: '1' })
  t.equal(messages.length, 1)
  return messages[0]
}
const namesOf = async (attachments) => (await deliver(attachments)).attachments.map(({ name }) => name)

t.test('a value that is spelled as text counts as that value', async (t) => {
  const { message_id } = await deliver(['a.txt', 'b.txt'])
  for (const [index, name] of [
    ['0', 'a.txt'],
    ['1', 'b.txt'],
    [' 1', 'b.txt'],
  ]) {
    t.equal((await mcp.call('read_attachment', { message_id, index })).attachment.name, name)
  }
  t.equal(
    (await mcp.content('read_attachment', { message_id, index: 0, lines: 2 }))[1].text.trim(),
    '2:a.txt',
  )
  const picture = await box.add('plot.png', await (await noise(9, 9)).png().toBuffer())
  for (const region of ['[1, 0, 4, 5]', '1, 0, 4, 5', ['1', '0', '4', '5']]) {
    t.match((await mcp.call('read_attachment', { id: picture.id, region })).reason, /region \[1,0,4,5\]/)
  }
  const [first, second] = [await box.add('1.txt', '1'), await box.add('2.txt', '2')]
  const target = '~/memory/spelled.txt'
  await mcp.call('write_attachment', { target, fromAttachment: first.id })
  const replace = (overwrite) =>
    mcp.call('write_attachment', { target, fromAttachment: second.id, overwrite })
  await t.rejects(replace('false'), { code: 'conflict' })
  t.equal(readFileSync((await replace('True')).path, 'utf8'), '2')
  for (const index of ['first', '1.5', '-1', '0x1', true]) {
    await t.rejects(mcp.call('read_attachment', { message_id, index }), {
      code: 'bad_request',
      message: /index/,
    })
  }
})

t.test('an optional argument that is only filled in counts as left out', async (t) => {
  const { message_id } = await deliver(['a.txt'])
  const { id } = await box.add('own.txt', 'own\n')
  const calls = {
    list: {},
    inbox: {},
    replies: { message_id },
    list_attachments: {},
    read_attachment: { id },
    search_attachment: { id, pattern: 'own' },
    write_attachment: { target: '~/memory/', fromAttachment: id },
  }
  const withoutTimes = (content) => JSON.stringify(content).replace(/last_seen\\":\d+/g, '')
  for (const [tool, needed] of Object.entries(calls)) {
    const expected = withoutTimes(await mcp.content(tool, needed))
    const names = Object.keys(tools.find(({ name }) => name === tool).inputSchema.properties)
    for (const filler of ['', 0, false, [], null]) {
      const filled = { ...Object.fromEntries(names.map((name) => [name, filler])), ...needed }
      t.equal(withoutTimes(await mcp.content(tool, filled)), expected, `${tool} ${JSON.stringify(filler)}`)
    }
  }
  t.strictSame(await namesOf([{ path: 'a.txt', id: '', text: '', name: '', media_type: '' }]), ['a.txt'])
  t.strictSame(await namesOf([{ path: '', id, text: '', name: 'named.txt' }]), ['named.txt'])
  for (const none of ['', '[]', [], false]) t.strictSame(await namesOf(none), [])
})

t.test('but an index, a context and a text can be meant as zero or empty', async (t) => {
  const { message_id } = await deliver(['a.txt', 'b.txt'])
  t.equal((await mcp.call('search_attachment', { message_id, index: 0, pattern: 'one' })).matches, 1)
  t.equal((await mcp.call('search_attachment', { message_id, index: '', pattern: 'one' })).matches, 2)
  const [, found] = await mcp.content('search_attachment', {
    message_id,
    index: 1,
    pattern: 'txt',
    context: 0,
  })
  t.equal(found.text.trim(), '2:b.txt')
  const revoked = await mcp.call('revoke_attachment', { message_id, index: '0' })
  t.strictSame(
    revoked.attachments.map(({ index }) => index),
    [0],
  )
  t.strictSame((await deliver([{ name: 'empty.txt', text: '', path: '', id: '' }])).attachments, [
    { name: 'empty.txt', size: 0, media_type: 'text/plain', sha256: sha256('') },
  ])
})

t.test('a slip in the index of a revoke is refused, and revokes nothing', async (t) => {
  const { message_id } = await deliver(['a.txt', 'b.txt'])
  for (const index of [[0], [], [0, 0], '', ' ', false, 'false', 'null', '[0]', {}, -1, 0.5]) {
    const refusal = { message: /^bad_request: index/ }
    await t.rejects(mcp.call('revoke_attachment', { message_id, index }), refusal, JSON.stringify(index))
  }
  for (const index of [0, 1]) t.equal((await mcp.call('read_attachment', { message_id, index })).view, 'text')
  t.equal((await mcp.call('revoke_attachment', { message_id, index: null })).attachments.length, 2)
})

t.test('attachments may be JSON text, bare paths or a single entry', async (t) => {
  for (const both of [
    '[{"path":"a.txt"},{"path":"b.txt"}]',
    '["a.txt","b.txt"]',
    ['a.txt', '{"path":"b.txt"}'],
  ]) {
    t.strictSame(await namesOf(both), ['a.txt', 'b.txt'])
  }
  for (const one of ['a.txt', { path: 'a.txt' }, '{"path":"a.txt"}'])
    t.strictSame(await namesOf(one), ['a.txt'])
  const { id } = await box.add('by-id.txt', 'by id')
  t.strictSame(await namesOf([id, `attachment:${id}`, { id: `${id}\n` }]), Array(3).fill('by-id.txt'))
  for (const attachments of ['[{"file":"a.txt"}]', [{ path: 'a.txt', file: '' }]]) {
    await t.rejects(mcp.call('send', { to: 'me', text: 'a', attachments }), {
      message:
        'bad_request: unknown field attachments.0.file; the fields are path, text, id, name, media_type',
    })
  }
})

t.test('a path is taken as it stands if that exists, else without quotes and white space', async (t) => {
  writeFileSync(join(box.dir, "'b.txt'"), 'literal')
  t.strictSame(await namesOf(['"a.txt"', 'a.txt\n', " 'a.txt'\r\n", '`~/a.txt`']), Array(4).fill('a.txt'))
  t.equal((await deliver(["'b.txt'"])).attachments[0].sha256, sha256('literal'))
  for (const path of [' ', '""', '\n']) {
    await t.rejects(deliver([{ path }]), { code: 'bad_request', message: /path is empty/ })
  }
  const { id } = await box.add('kept.txt', 'kept')
  const { path } = await mcp.call('write_attachment', { target: '~/memory/dir/ ', fromAttachment: id })
  t.equal(path, join(box.memory, 'dir/kept.txt'))
})
