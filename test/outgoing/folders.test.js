import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { chmodSync, linkSync, mkdirSync, readdirSync, renameSync, symlinkSync, utimesSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import yauzl from 'yauzl'
import { openPath } from '../../dist/outgoing/entries.js'
import { Folder } from '../../dist/outgoing/folder.js'
import { describeLeftOut } from '../../dist/outgoing/left-out.js'
import { ZipWriter } from '../../dist/outgoing/zip.js'
import { sandbox, until } from '../support/daemon.js'
import { unzip, writeFiles } from '../support/projects.js'

const KEY = '-----BEGIN OPENSSH PRIVATE KEY-----\nmade up\n'
const box = sandbox(t)
process.env.HOME = box.dir

const folder = (name, files) => writeFiles(join(box.dir, name), files)

async function pack(path, policy) {
  const outgoing = await openPath(path, policy)
  return { ...outgoing, bytes: await buffer(outgoing.chunks()).finally(outgoing.close) }
}

for (const platform of ['linux', 'portable']) {
  t.test(`on the ${platform} platform`, async (t) => {
    process.env.XMSG_PLATFORM = platform

    t.test('regular files go, and all that is left out is named', async (t) => {
      const sent = { 'a.txt': 'a', 'deep/予算 é.csv': 'b', empty: '', '.env.example': 'KEY=' }
      const secret = { '.env': 'KEY=1', 'deep/.env.local': 'KEY=2', '.ssh/config': 'x', 'deploy.txt': KEY }
      const path = folder(`${platform}/results`, { ...sent, ...secret, '.git/HEAD': 'x', 'a\\b': 'x' })
      const database = join(folder(`${platform}/state`, { 'host.db': 'x' }), 'host.db')
      linkSync(database, join(path, 'innocent.bin'))
      symlinkSync(database, join(path, 'link'))
      execFileSync('mkfifo', [join(path, 'pipe')])

      const { name, bytes, leftOut } = await pack(`${path}/`, { daemonPaths: [database] })
      t.equal(name, 'results.zip')
      t.strictSame(await unzip(bytes), sent)
      t.strictSame(describeLeftOut(leftOut), [
        '.env (looks like a secret)',
        '.ssh (looks like a secret)',
        'deep/.env.local (looks like a secret)',
        'deploy.txt (looks like a secret)',
        'innocent.bin (protected)',
        'a\\b (a name that a zip cannot hold)',
        ".git (git's own data)",
        'link (a symlink)',
        'pipe (not a regular file)',
      ])
    })

    t.test('a folder that turns into a symlink after it was listed leads nowhere', async (t) => {
      const path = folder(`${platform}/swapped`, { 'inner/a.txt': 'ours' })
      const outgoing = await openPath(path)
      renameSync(join(path, 'inner'), join(path, 'old'))
      symlinkSync(folder(`${platform}/elsewhere`, { 'a.txt': 'theirs' }), join(path, 'inner'))
      await t.rejects(buffer(outgoing.chunks()), { detail: /no file to send/ })
    })
  })
}

t.test('the same content gives the same bytes, whatever its times, order, umask or time zone', async (t) => {
  const first = await pack(folder('first', { 'a.txt': 'a', 'b/c.txt': 'c' }))
  const second = folder('second', { 'b/c.txt': 'c', 'a.txt': 'a' })
  utimesSync(join(second, 'a.txt'), 1e9, 1e9)
  chmodSync(join(second, 'a.txt'), 0o600)
  const module = new URL('../../dist/outgoing/entries.js', import.meta.url)
  const script = `for await (const chunk of (await (await import('${module}')).openPath('second')).chunks())
    process.stdout.write(chunk)`
  const options = { env: { TZ: 'Pacific/Auckland' } }
  const { bytes } = await box.launch(process.execPath, ['--input-type=module', '-e', script], options).exited
  t.same(bytes, first.bytes)
})

t.test('a folder that may not go is refused with the cause', async (t) => {
  for (const path of [box.dir, dirname(box.dir), '/', '/proc/self/cwd'])
    await t.rejects(pack(path), { code: 'denied' })
  const path = folder('closed', { '.env': 'KEY=1' })
  await t.rejects(pack(path, { daemonPaths: [path] }), { code: 'denied' })
  await t.rejects(pack(path, { roots: [join(box.dir, 'first')] }), { code: 'denied' })
  await t.rejects(pack(path), {
    code: 'bad_request',
    detail: /no file to send.*\.env \(looks like a secret\)/,
  })
})

t.test('a zip that is dropped halfway leaves no file open', async (t) => {
  const path = folder('large', { 'a.bin': randomBytes(3_000_000) })
  const descriptors = () => readdirSync('/proc/self/fd').length
  const before = descriptors()
  let seen = 0
  for await (const chunk of (await openPath(path)).chunks()) if ((seen += chunk.length) > 1000) break
  t.ok(await until('the file to be closed', () => descriptors() <= before))
})

t.test('a zip holds 70,000 files, and one that may take over 4 GiB', async (t) => {
  const many = new ZipWriter()
  for (let n = 0; n < 70_000; n++) many.add(`${n}`, 0o100644)
  t.equal((await yauzl.fromBufferPromise(many.end())).entryCount, 70_000)

  const huge = new ZipWriter()
  const start = await buffer(huge.addStream('shrunk', 0o100644, 2 ** 32, [Buffer.from('text')]))
  huge.add('next', 0o100644, Buffer.from('more'))
  t.strictSame(await unzip(Buffer.concat([start, huge.end()])), { shrunk: 'text', next: 'more' })
})

t.test('a folder has at most 100,000 entries', async (t) => {
  const opened = await Folder.at(folder('counted', { a: 'a' }), {})
  opened.checkCount(100_000)
  t.throws(() => opened.checkCount(100_001), { code: 'payload_too_large' })
})

t.test('what is left out takes a line each, for at most 30', async (t) => {
  const path = folder('odd', { a: 'a' })
  for (let n = 10; n < 41; n++) mkdirSync(join(path, `empty\\\n${n}`))
  const lines = describeLeftOut((await pack(path)).leftOut)
  t.equal(lines[0], String.raw`"empty\\\n10" (a name that a zip cannot hold)`)
  t.strictSame(lines.slice(30), ['and 1 more'])
})

t.test('a file that is named outright goes, and is known for a secret', async (t) => {
  const secrets = [
    '.env',
    '.env.production',
    '.netrc',
    'prod.env',
    'terraform.tfstate',
    'terraform.tfstate.backup',
    '.dev.vars',
    'config/master.key',
    'credentials.json',
    '.pypirc',
    '.git-credentials',
    '.aws/config',
  ]
  const others = [
    '.env.sample',
    '.env.local.template',
    'env',
    'a.env.txt',
    'ssh/config',
    '.npmrc',
    'example.env',
    '.dev.vars.example',
    'webmaster.key',
  ]
  const path = folder('named', {
    ...Object.fromEntries([...secrets, ...others].map((name) => [name, 'text'])),
    'key.txt': `\ufeff\r\n${KEY}`,
    'token/.npmrc': `${'# a comment\n'.repeat(50)}//registry.example/:_authToken=made-up`,
    'url/.npmrc': 'registry=https://me:made-up@registry.example/',
    'public.pem': '-----BEGIN PUBLIC KEY-----\n',
  })
  symlinkSync('.env', join(path, 'alias'))
  const flagged = []
  for (const name of [
    ...secrets,
    'key.txt',
    'token/.npmrc',
    'url/.npmrc',
    'alias',
    ...others,
    'public.pem',
  ]) {
    if ((await pack(join(path, name))).secrets.isWholeFile) flagged.push(name)
  }
  t.strictSame(flagged, [...secrets, 'key.txt', 'token/.npmrc', 'url/.npmrc', 'alias'])
  t.equal((await pack(join(path, '.env'))).bytes.toString(), 'text')
})

t.test("a folder that can't be listed is left out by name, and the rest goes", async (t) => {
  const path = folder('unlisted', { 'a.txt': 'a' })
  // Even root fails to list it, since its name is not UTF-8.
  mkdirSync(Buffer.concat([Buffer.from(`${path}/caf`), Buffer.from([0xe9])]))
  const { bytes, leftOut } = await pack(path)
  t.strictSame(await unzip(bytes), { 'a.txt': 'a' })
  t.strictSame(describeLeftOut(leftOut), ["caf\ufffd (can't be read)"])
})
