// Unpacking archives, hostile and damaged ones too.
import { randomBytes } from 'node:crypto'
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { pack } from 'tar-stream'
import { openSession } from '../../dist/session/index.js'
import { sandbox } from '../support/daemon.js'
import { zipOf } from '../support/documents.js'
import { treeOf } from '../support/projects.js'
import { tarOf } from '../support/reading.js'
import { needs } from '../support/store.js'

const box = sandbox(t)
const memory = join(box.dir, 'memory')
const session = await openSession({
  sessionId: 'unpacking',
  stateDir: box.stateDir,
  memoryDir: memory,
  limits: { maxFiles: 100 },
})

async function extract(data, target, { name = 'a.zip', ...options } = {}) {
  const { id } = await session.add({ name, data: await data })
  return session.write(target.includes(':') ? target : `~/memory/${target}`, {
    fromAttachment: id,
    extract: true,
    ...options,
  })
}

/** A tar of `[header, content]`, in which a name may come twice. */
function tarOfEntries(entries) {
  const tar = pack()
  for (const [header, content = ''] of entries) tar.entry(header, content)
  tar.finalize()
  return buffer(tar)
}

t.test('an archive, or a folder of it, becomes a new folder', async (t) => {
  const data = gzipSync(
    await tarOfEntries([
      [{ name: './run.sh', mode: 0o6755 }, 'ls'],
      [{ name: 'src/deep/a.js', mode: 0 }, 'a'],
      [{ name: 'src/uploads', type: 'directory' }],
    ]),
  )
  const whole = await extract(data, 'a/b/site')
  t.strictSame(whole, { path: join(memory, 'a/b/site'), size: 3, files: 2 })
  t.strictSame(treeOf(whole.path), { 'run.sh': '+x ls', 'src/deep/a.js': 'a' })
  t.equal(statSync(join(whole.path, 'run.sh')).mode & 0o7000, 0)
  const part = await extract(data, 'part/', { member: 'src' })
  t.strictSame(readdirSync(part.path, { recursive: true }).sort(), ['deep', 'deep/a.js', 'uploads'])
  t.equal(
    (await extract(tarOf({ a: 'a' }), '', { name: 'site.tar.gz' })).path,
    join(memory, 'attachments/site'),
  )
  const inner = await extract(zipOf({ 'in/site.tgz': data }), 'inner', { member: 'in/site.tgz' })
  t.strictSame(treeOf(inner.path), treeOf(whole.path))
})

t.test('names keep their line ends and their Unicode form', async (t) => {
  const data = tarOf({
    'cafe\u0301/': { type: 'directory' },
    'cafe\u0301/a\nb': 'a',
    'caf\u00e9.txt': 'one',
    'cafe\u0301.txt': 'two',
  })
  const { path } = await extract(data, 'names')
  t.strictSame(readdirSync(path, { recursive: true }).sort(), [
    'cafe\u0301',
    'cafe\u0301.txt',
    'cafe\u0301/a\nb',
    'caf\u00e9.txt',
  ])
})

t.test('a lone gzip gives the file inside, whatever that is', async (t) => {
  const broken = (await zipOf({ a: 'a' })).subarray(0, 40)
  const { path, files } = await extract(gzipSync(broken), 'files/', { name: 'broken.zip.gz' })
  t.strictSame([path, files, readFileSync(path)], [join(memory, 'files/broken.zip'), 1, broken])
})

t.test('hostile members write nothing outside, and are named', async (t) => {
  const outside = join(box.dir, 'outside')
  mkdirSync(outside)
  const data = tarOfEntries([
    [{ name: 'link', type: 'symlink', linkname: outside }],
    [{ name: 'link/planted' }, 'in'],
    [{ name: `${outside}/absolute` }, 'in'],
    [{ name: 'hard', type: 'link', linkname: '/etc/passwd' }],
    [{ name: '../up', type: 'directory' }],
    [{ name: '.git/config' }, 'x'],
    [{ name: 'sub/.GIT/hooks/a' }, 'x'],
    [{ name: 'mac/.g\u200cit' }, 'x'],
    [{ name: 'both' }, 'file'],
    [{ name: 'both/a' }, 'a'],
    [{ name: 'twice' }, 'first'],
    [{ name: 'twice' }, 'second'],
    [{ name: 'x/./y' }, 'first'],
    [{ name: 'x//y' }, 'second'],
    [{ name: 'n'.repeat(300) }, 'x'],
  ])
  const { path, left_out } = await extract(data, 'hostile')
  t.strictSame(treeOf(path, /^$/), {
    'link/planted': 'in',
    [`${outside.slice(1)}/absolute`]: 'in',
    'both/a': 'a',
    twice: 'second',
    'x/y': 'second',
  })
  t.strictSame(readdirSync(outside), [])
  t.strictSame(left_out.map((line) => line.replace(/ \(.*/, '')).sort(), [
    '../up',
    '.git',
    'both',
    'hard',
    'link',
    'mac/.g\u200cit',
    'n'.repeat(255),
    'sub/.GIT',
    'twice',
    'x/y',
  ])
})

t.test('a bare repository, whose settings git would obey, is warned of', async (t) => {
  const data = tarOf({
    'src/HEAD': 'ref: refs/heads/a',
    'src/refs/a': '',
    'src/objects/a': '',
    'src/config': '',
  })
  t.match((await extract(data, 'bare')).warning, /"src" is a bare git repository/)
})

t.test('a refusal leaves nothing behind, and nothing that exists is written into', async (t) => {
  const good = await zipOf({ 'a.txt': 'a', 'z/last.txt': 'the last member' }, { compress: false })
  const damaged = Buffer.from(good.toString('latin1').replace('the last', 'THE LAST'), 'latin1')
  const bomb = Buffer.from(good)
  bomb.writeUInt32LE(2 ** 31, bomb.lastIndexOf('PK\x01\x02') + 24)
  mkdirSync(join(memory, 'empty'))
  symlinkSync(join(box.dir, 'outside'), join(memory, 'way-out'))
  const before = readdirSync(memory, { recursive: true })
  for (const [data, target, expected, options] of [
    [damaged, 'new/deep/er', { code: 'bad_request', detail: /last\.txt.*damaged/ }],
    [bomb, 'new', { detail: /1 GiB/ }],
    [tarOf({ '../a': 'a' }), 'new', { detail: /leads out/ }],
    [(await tarOf({ a: 'a', b: 'b' })).subarray(0, 1024), 'new', { detail: /end is missing/ }],
    [Buffer.from('plain'), 'new', { detail: /not an archive/ }],
    [good, 'new', { detail: /no member/ }, { member: 'nothing/' }],
    [good, 'empty', { code: 'conflict' }],
    [good, 'part/', { code: 'conflict' }],
    [good, 'files/broken.zip', { code: 'conflict' }],
    [good, 'way-out/new', { code: 'denied' }],
    [good, '../new', { code: 'denied' }],
    [good, 'part/.Git', { code: 'denied' }],
    [good, 'new', { detail: /neither overwrite/ }, { overwrite: true }],
    [good, 'ipfs://', { detail: /nor ipfs/ }],
  ]) {
    await t.rejects(
      extract(data, target, options),
      expected,
      `${target}: ${expected.detail ?? expected.code}`,
    )
  }
  t.strictSame(readdirSync(memory, { recursive: true }), before)

  const results = await Promise.allSettled([extract(good, 'raced'), extract(zipOf({ b: 'b' }), 'raced')])
  t.strictSame(results.map(({ reason }) => reason?.code).sort(), ['conflict', undefined])
})

t.test('what a killed process left is cleared', async (t) => {
  const left = join(memory, `.xmsg-${crypto.randomUUID()}.part`)
  mkdirSync(left)
  writeFileSync(join(left, 'a'), 'a')
  await extract(zipOf({ a: 'a' }), 'after')
  t.notOk(existsSync(left))
})

const MOUNT = 'mount -t tmpfs -o size=256k tmpfs "$0"'

t.test(
  'a full disk leaves nothing behind',
  needs('unshare', '-Urm', 'sh', '-c', MOUNT, tmpdir()),
  async (t) => {
    const { id } = await session.add({
      name: 'a.zip',
      data: await zipOf({ 'a/small': 'a', 'b/large': randomBytes(400_000) }),
    })
    const disk = join(box.dir, 'disk')
    mkdirSync(disk)
    const args = [
      'session',
      'write',
      id,
      '~/memory/a/b',
      '--extract',
      '--session',
      'unpacking',
      '--memory-dir',
      disk,
    ]
    const { stdout, stderr } = await box.run(args, {
      under: ['unshare', '-Urm', 'sh', '-c', `${MOUNT} && "$@"; ls -A "$0"`, disk],
    })
    t.match(stderr, /storage_full/)
    t.equal(stdout, '')
  },
)
