// Handing work to other agents, through tools and commands on default settings.
import { randomBytes } from 'node:crypto'
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
} from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { commands, jsonLines } from '../support/commands.js'
import { startMcp } from '../support/mcp.js'
import { node, withFiles } from '../support/peers.js'
import { AWS_KEY, projects, treeOf, writeFiles } from '../support/projects.js'
import { sha256 } from '../support/session.js'
import { startAltered } from '../support/altered-daemon.js'
import { sandbox } from '../support/daemon.js'

const MIB = 2 ** 20
const [box, far] = [await node(t), await node(t)]
await Promise.all([
  box.boot({ far: withFiles(far), plain: { pin: 'a'.repeat(64) } }),
  far.boot({ near: withFiles(box) }, [
    '--max-attachment-bytes',
    '1MiB',
    '--max-attachments-per-message',
    '2',
  ]),
])
const { git, repository } = projects(box)
const { json } = commands(box)
const app = repository('app', {
  '.gitignore': 'node_modules/\n*.tfstate\n',
  '.npmrc': 'fund=false\n',
  'src/total.js': 'export function total(rows) {\n  return rows.length\n}\n',
  'src/old.js': 'export const moved = true\n',
  'build.sh': 'make\n',
  'unused.txt': 'x\n',
})
const [alice, bob, careful] = await Promise.all([
  startMcp(t, box, ['--as', 'alice'], { cwd: app }),
  startMcp(t, box, ['--as', 'bob']),
  startMcp(t, box, ['--as', 'careful'], { env: { XMSG_SECRETS: 'refuse' } }),
])
const [carol, dave, erin] = await Promise.all([
  box.harness.join('carol'),
  box.harness.join('dave'),
  far.harness.join('erin'),
])
await Promise.all([alice, bob, careful].map((agent) => agent.call('list')))

const send = (attachments, more) => alice.call('send', { to: 'bob', text: 'files', attachments, ...more })
const filesOf = async (message_id) => (await alice.call('list_attachments', { message_id })).attachments
const staged = async () =>
  JSON.stringify(JSON.parse((await box.run(['store', 'stats', '--json'])).stdout).principals)

t.test('a project goes to three agents, and a patch of their changes comes back', async (t) => {
  writeFiles(app, {
    'node_modules/big/a.bin': '',
    'terraform.tfstate': '{}',
    'notes.md': 'not yet committed\n',
  })
  truncateSync(join(app, 'node_modules/big/a.bin'), 300e6)
  const sent = await send([{ project: '.' }], { cc: ['carol', 'dave'] })
  t.strictSame(
    sent.cc.map(({ to, address }) => [to, address]),
    [
      ['carol', carol.address],
      ['dave', dave.address],
    ],
  )
  t.strictSame([sent.warning, sent.left_out], [undefined, undefined])

  const [{ message_id, attachments }] = (await bob.call('inbox')).messages
  for (const copy of sent.cc) t.equal((await filesOf(copy.message_id))[0].id, attachments[0].sha256)
  const found = await bob.content('search_attachment', { message_id, pattern: 'function total' })
  t.match(found[1].text, /src\/total\.js\]\n1:export function total/)
  const { path, files } = await bob.call('write_attachment', {
    message_id,
    target: '~/memory/app',
    extract: true,
  })
  t.equal(files, 7)

  writeFiles(path, { 'src/new.js': 'new\n', 'logo.png': randomBytes(3000), 'node_modules/theirs.js': 'x' })
  appendFileSync(join(path, 'src/total.js'), '// checked\n')
  renameSync(join(path, 'src/old.js'), join(path, 'src/moved.js'))
  chmodSync(join(path, 'build.sh'), 0o755)
  rmSync(join(path, 'unused.txt'))
  await bob.call('reply', {
    message_id,
    text: 'done',
    attachments: [{ project: '~/memory/app', since: attachments[0].sha256 }],
  })

  const [answer] = (await alice.call('inbox')).messages
  const patch = await alice.call('write_attachment', { message_id: answer.message_id, target: '~/memory/' })
  git(app, ['apply', patch.path])
  const ignored = /^(\.git|node_modules|terraform\.tfstate)$/
  t.strictSame(treeOf(app, ignored), treeOf(path, ignored))
})

t.test('a whole folder keeps its empty folders, and offers project when it is too large', async (t) => {
  const dir = repository('site', { '.gitignore': 'dist/\n*.tfstate\n', 'a.txt': 'a' })
  mkdirSync(join(dir, 'uploads'))
  writeFiles(dir, { 'terraform.tfstate': '{}' })
  const { message_id, left_out, warning } = await send([{ path: dir }])
  t.strictSame([left_out[0], warning], ['site.zip: terraform.tfstate (looks like a secret)', undefined])
  const { path } = await bob.call('write_attachment', { message_id, target: '~/memory/site', extract: true })
  t.strictSame(readdirSync(path), ['.gitignore', 'a.txt', 'uploads'])
  writeFiles(dir, { 'dist/a.bin': randomBytes(1.1 * MIB) })
  await t.rejects(send([{ path: dir }], { to: 'erin@far' }), {
    code: 'payload_too_large',
    message: /git ignores \(dist\/\).*project/,
  })
})

t.test('several recipients get one message each, or nobody gets any', async (t) => {
  await bob.texts()
  const note = [{ name: 'a.txt', text: 'a' }]
  await t.rejects(send(note, { cc: ['carol', 'davo'] }), {
    code: 'not_found',
    message: /nothing was sent.*"davo".*did you mean "dave"/,
  })
  await t.rejects(send(note, { cc: ['anyone@plain'] }), { code: 'unavailable', message: /lacks "files"/ })
  const crowd = Array.from({ length: 32 }, (_, n) => `agent${n}`)
  await t.rejects(send(note, { cc: crowd }), { message: /1 to 32 recipients/ })
  await t.rejects(alice.call('reply', { message_id: 'x', text: 'x', cc: ['bob'] }), {
    message: /unknown field cc/,
  })
  t.strictSame(await bob.texts(), [])
  for (const more of [
    { to: ['bob', 'carol'] },
    { to: '["bob", "carol"]' },
    { cc: 'carol' },
    { cc: ['bob', carol.address, 'carol'] },
  ]) {
    t.strictSame(
      (await send(note, more)).cc.map(({ address }) => address),
      [carol.address],
    )
    t.strictSame(await bob.texts(), ['files'])
  }
})

t.test('after a partial failure, the same call or key sends only what failed', async (t) => {
  writeFiles(app, { 'run.log': 'one\n' })
  const call = () => send([{ path: 'run.log' }], { cc: ['frank@far', 'erin@far'] })
  const command = ['send', 'bob', '--cc', 'frank@far', '-m', 'by command', '--as', 'alice', '--json']
  const first = await call()
  t.match(first.cc, [{ to: 'frank@far', error: /^not_found: / }, { address: erin.address }])
  t.match(first.note, /same call again/)
  const failed = await box.run(command)
  t.equal(failed.code, 1)

  const frank = await far.harness.join('frank')
  appendFileSync(join(app, 'run.log'), 'two\n')
  const second = await call()
  t.match(second, {
    message_id: first.message_id,
    cc: [{ address: frank.address }, { message_id: first.cc[1].message_id }],
  })
  const again = await box.run([...command, '--key', /--key (\S+)/.exec(failed.stderr)[1]])
  t.match([again.code, jsonLines(again.stdout)[0].cc], [0, [{ address: frank.address }]])
  t.strictSame(await bob.texts(), ['files', 'by command'])
})

t.test("a message's files, one of them or one member are forwarded", async (t) => {
  const { message_id } = await send([
    { project: '.' },
    { name: 'a.txt', text: 'a' },
    { name: 'b.txt', text: 'b' },
  ])
  async function forward(entry) {
    const sent = await bob.call('send', { to: 'alice', text: 'on', attachments: [entry] })
    const files = await filesOf(sent.message_id)
    return { ...sent, files, names: files.map(({ name }) => name) }
  }
  t.strictSame((await forward({ message_id })).names, ['app.zip', 'a.txt', 'b.txt'])
  t.strictSame((await forward({ message_id, index: 2, name: 'c.txt' })).names, ['c.txt'])
  t.match((await forward({ message_id, index: 0, member: 'src/new.js' })).files, [
    { name: 'new.js', id: sha256('new\n') },
  ])
  await t.rejects(forward({ message_id, member: 'src/new.js' }), { code: 'bad_request', message: /index/ })
  await t.rejects(forward({ message_id, index: 0, member: 'src/' }), { message: /not one file/ })
  await t.rejects(forward({ message_id, name: 'one.txt' }), { message: /give its index/ })
  await t.rejects(forward({ path: 'app', since: 'HEAD' }), { message: /since goes only with project/ })
  await t.rejects(forward({ path: 'app', message_id }), { message: /exactly one of/ })
  await t.rejects(forward({ path: 'app', member: 'src/new.js' }), { message: /member go only with/ })
  await t.rejects(careful.call('send', { to: 'bob', text: 'x', attachments: [{ message_id }] }), {
    code: 'denied',
  })
  await alice.call('revoke_attachment', { message_id, index: 1 })
  t.match(await forward({ message_id }), {
    names: ['app.zip', 'b.txt'],
    warning: /revoked did not go: file 1/,
  })
})

t.test('a file that is too large goes gzipped, if that fits', async (t) => {
  const log = `${'compiling one more module\n'.repeat(400_000)}FAILED at last\n`
  writeFiles(box.dir, {
    'build.log': log,
    'short.log': log.slice(0, 2 * MIB),
    'noise.bin': randomBytes(2 * MIB),
  })
  const { message_id, compressed } = await send([{ path: '~/build.log' }])
  t.match(compressed, [/^build\.log \(10400015 bytes\) .* build\.log\.gz/])
  t.match((await bob.content('read_attachment', { message_id, tail: 1 }))[1].text, /FAILED at last/)
  const { path } = await bob.call('write_attachment', { message_id, target: '~/memory/logs/', extract: true })
  t.ok(path.endsWith('/logs/build.log') && readFileSync(path, 'utf8') === log)

  t.match(
    (await send([{ path: '~/short.log' }], { to: 'erin@far' })).compressed,
    [/short\.log\.gz/],
    "for a peer's limit too",
  )
  const before = await staged()
  await t.rejects(send(Array(3).fill({ path: '~/short.log' }), { to: 'erin@far' }), {
    message: /a message to erin@far takes at most 2 files/,
  })
  const overTheirs = /noise\.bin is over the limit of 1048576 bytes a file on the node of erin@far/
  await t.rejects(send([{ path: '~/noise.bin' }], { to: 'erin@far' }), {
    code: 'payload_too_large',
    message: overTheirs,
  })
  t.match((await box.run(['send', 'erin@far', 'noise.bin', '--as', 'alice'])).stderr, overTheirs)
  t.equal(await staged(), before)
})

t.test(
  'the shape of a secret is a warning with its place, or else a refusal that stages nothing',
  async (t) => {
    writeFiles(box.dir, {
      'leaky/ci.log': `start\nkey=${AWS_KEY}\n`,
      'leaky/large.log': `${'line\n'.repeat(100_000)}${AWS_KEY}`,
    })
    const { warning, message_id } = await send([{ path: '~/leaky/ci.log' }, { path: '~/leaky' }], {
      cc: ['carol'],
    })
    t.match(
      warning,
      /^ci\.log holds .*an AWS key in line 2.*under cc\. leaky\.zip holds .*ci\.log, line 2; .*large\.log, line 100001/,
    )
    t.notMatch(warning, AWS_KEY)

    const toCareful = await send([{ message_id, index: 0 }], { to: 'careful' })
    t.match(toCareful.warning, /an AWS key in line 2/, 'a forwarded file is checked too')
    const before = await staged()
    const harmless = { name: 'first.txt', text: 'never staged' }
    for (const entry of [
      { path: 'leaky/ci.log' },
      { path: 'leaky' },
      { name: 'prod.env', text: 'A=1' },
      { path: 'app/build.sh', name: '.env' },
      { message_id: toCareful.message_id },
    ])
      await t.rejects(careful.call('send', { to: 'bob', text: 'x', attachments: [harmless, entry] }), {
        code: 'denied',
        message: /attachments\[1\].*XMSG_SECRETS/,
      })
    const input = readFileSync(join(box.dir, 'leaky/large.log'))
    const piped = await box.run(
      ['send', 'bob', 'app/build.sh', '-', '--name', 'a.log', '--secrets', 'refuse', '--as', 'careful'],
      { input },
    )
    t.match(piped, { code: 1, stderr: /denied.*line 100001/ })
    t.equal(await staged(), before)
    const added = await box.run(['session', 'add', 'leaky/ci.log', '--session', 's'], {
      env: { XMSG_SECRETS: 'refuse' },
    })
    t.match(added, { code: 1, stderr: /denied/ })
    const misspelt = await box.run(['send', 'bob', 'app/build.sh', '--as', 'careful'], {
      env: { XMSG_SECRETS: 'refused' },
    })
    t.match(misspelt, { code: 1, stderr: /warn or refuse/ })
  },
)

t.test('the commands do the same', async (t) => {
  const [sent] = await json('alice', ['send', 'bob', 'short.log', '--project', 'app', '--cc', 'carol'])
  const [log, project] = await json('bob', ['get', sent.message_id, '--extract', '-o', 'in'])
  t.strictSame([log.saved, project.path], [join(box.dir, 'in/short.log'), join(box.dir, 'in/app')])
  t.match(
    await box.run([
      'get',
      sent.message_id,
      '1',
      '--extract',
      '-o',
      'in/app',
      '--member',
      'nothing/',
      '--as',
      'bob',
    ]),
    { code: 1 },
  )
  t.match(await box.run(['get', sent.message_id, '--extract', '-o', 'in', '--as', 'bob']), {
    code: 1,
    stderr: /conflict.*exists already/,
  })

  writeFiles(project.path, { 'more.txt': 'more\n' })
  const since = ['--project', 'in/app', '--since', project.attachment.sha256]
  const forward = ['--forward', sent.message_id, '--index', '1', '--member', 'build.sh']
  const [{ reply, compressed }] = await json('bob', [
    'reply',
    sent.message_id,
    'build.log',
    '--compress',
    ...since,
    ...forward,
  ])
  t.strictSame(
    [reply.attachments.map(({ name }) => name), compressed.length],
    [['build.log.gz', 'app.patch', 'build.sh'], 1],
  )
})

t.test('a baseline daemon takes several recipients too, and an unknown one stops all', async (t) => {
  const old = sandbox(t)
  await startAltered(old, 'baseline-daemon.js')
  await old.run(['inbox', '--as', 'parked'])
  const run = (to) => old.run(['send', 'me', '--cc', to, '--project', app, '--as', 'me'])
  t.match(await run('nobody'), { code: 1, stdout: /^$/, stderr: /not_found: nothing was sent/ })
  t.match(await run('parked'), { code: 0, stdout: /^sent .*\nsent .*\n.*app\.zip/ })
})
