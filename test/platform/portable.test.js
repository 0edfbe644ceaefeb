// The portable platform, in a mount namespace where /proc is empty, as it is on a Mac.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import t from 'tap'
import { platform } from '../../dist/platform/index.js'
import { CLI, sandbox } from '../support/daemon.js'
import { needs } from '../support/store.js'

const DEMO = fileURLToPath(new URL('../../scripts/demo.js', import.meta.url))
const HIDE_PROC = ['unshare', '-Urm', 'sh', '-c', 'mount -t tmpfs none /proc && exec "$@"', 'sh']
const NAMESPACES = needs(...HIDE_PROC, 'test', '!', '-e', '/proc/self')
// A Node that is built as a shared library finds that through /proc, unless it is told where to look.
const PORTABLE = { XMSG_PLATFORM: 'portable', LD_LIBRARY_PATH: join(process.execPath, '../../lib') }
const [UNSHARE, ...BEFORE_PROGRAM] = HIDE_PROC

async function startAgent(t, box, label) {
  const client = new Client({ name: 'test', version: '1.0.0' })
  const args = [...BEFORE_PROGRAM, process.execPath, CLI, 'mcp', '--as', label]
  await client.connect(
    new StdioClientTransport({ command: UNSHARE, args, cwd: box.dir, env: { ...box.env, ...PORTABLE } }),
  )
  t.teardown(() => client.close())
  return async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input })
    if (isError) throw new Error(content[0].text)
    return { ...JSON.parse(content[0].text), shown: content[1] }
  }
}

t.test('it is chosen wherever the constants of Linux are not known to hold', async (t) => {
  t.ok(platform().tracer)
  for (const [property, value] of Object.entries({ arch: 'ppc64', platform: 'darwin' })) {
    const real = Object.getOwnPropertyDescriptor(process, property)
    Object.defineProperty(process, property, { value })
    const { tracer, maxSocketPathBytes } = platform()
    Object.defineProperty(process, property, real)
    t.strictSame({ tracer, maxSocketPathBytes }, { tracer: undefined, maxSocketPathBytes: 103 }, value)
  }
  const { stderr } = await sandbox(t).run(['who'], { env: { XMSG_PLATFORM: 'windows' } })
  t.match(stderr, 'XMSG_PLATFORM must be linux or portable')
})

t.test('the demo works', NAMESPACES, async (t) => {
  const demo = sandbox(t).launch(UNSHARE, [...BEFORE_PROGRAM, process.execPath, DEMO], { env: PORTABLE })
  t.match(await demo.exited, { code: 0, stdout: /^61804:FAILED[^]*The file arrived whole/m })
})

t.test('two models pass files, look into them, and save them to memory', NAMESPACES, async (t) => {
  const box = sandbox(t)
  await box.serve([], { under: HIDE_PROC, env: PORTABLE })
  const [alice, bob] = await Promise.all(['alice', 'bob'].map((label) => startAgent(t, box, label)))
  mkdirSync(join(box.dir, 'results'))
  writeFileSync(join(box.dir, 'results', 'run.log'), 'ok 1\nFAILED 2\n')
  const picture = fileURLToPath(new URL('../../fixtures/samples/red-then-blue.gif', import.meta.url))

  await bob('list')
  const { message_id } = await alice('send', {
    to: 'bob',
    text: 'Why?',
    attachments: [{ path: 'results' }, { path: picture }],
  })
  t.equal((await bob('inbox')).messages[0].message_id, message_id)
  t.match(
    (await bob('search_attachment', { message_id, index: 0, pattern: 'failed' })).shown.text,
    /^2:FAILED 2$/m,
  )
  t.equal((await bob('read_attachment', { message_id, index: 1 })).shown.type, 'image')

  await bob('reply', { message_id, text: 'This.', attachments: [{ name: 'fix.txt', text: 'Round it.' }] })
  const [{ attachments }] = (await alice('replies', { message_id })).replies
  const { path } = await alice('write_attachment', {
    target: '~/memory/a/b/',
    fromAttachment: attachments[0].sha256,
  })
  t.equal(readFileSync(path, 'utf8'), 'Round it.')
  await t.rejects(alice('send', { to: 'bob', text: 'x', attachments: [{ path: box.dbPath }] }), /^denied/)
})

t.test("a session's own files work without a daemon", NAMESPACES, async (t) => {
  const box = sandbox(t)
  const session = async (...args) => {
    const options = { under: HIDE_PROC, env: PORTABLE }
    return JSON.parse((await box.run(['session', ...args, '--session', 'chat', '--json'], options)).stdout)
  }
  writeFileSync(join(box.dir, 'plan.md'), '# Plan\n')
  const [{ id }] = (await session('add', 'plan.md')).attachments
  t.equal((await session('read', id)).content[1].text, '# Plan\n')
  t.equal(readFileSync((await session('write', id, '~/memory/plan.md')).path, 'utf8'), '# Plan\n')
})
