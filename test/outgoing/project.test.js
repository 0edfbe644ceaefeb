// Projects and patches, with the real git, through the client.
import { once } from 'node:events'
import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { subfolderComment } from '../../dist/outgoing/repository.js'
import { ZipWriter } from '../../dist/outgoing/zip.js'
import { sandbox, until } from '../support/daemon.js'
import { AWS_KEY, PRIVATE_KEY, projects, treeOf, unzip, writeFiles } from '../support/projects.js'
import { tarOf } from '../support/reading.js'

const box = sandbox(t)
await box.serve()
for (const name of Object.keys(process.env)) if (/^(GIT|XDG|XMSG)_/.test(name)) delete process.env[name]
Object.assign(process.env, box.env, { TMPDIR: join(box.dir, 'tmp') })
mkdirSync(process.env.TMPDIR)
const client = await connect({ as: 'alice' })
t.teardown(() => client.close())
const { git, commit, repository } = projects(box)

async function stage(entry, options) {
  const [file] = await client.stage([entry], options)
  const bytes = await buffer((await client.download(file.ref)).body)
  return { ...file, bytes, text: bytes.toString(), leftOut: Object.fromEntries(file.leftOut) }
}
const namesIn = async (entry) => Object.keys(await unzip((await stage(entry)).bytes))

let copies = 0
function clone(dir, ...options) {
  const copy = join(box.dir, `copy-${copies++}`)
  git(box.dir, ['clone', '-q', ...options, dir, copy])
  return copy
}

/** Sends a file, and unpacks it as its recipient would. */
async function unpacked(entry) {
  const ref = await client.attach(entry)
  await client.send({ to: 'alice', text: 'project', attachments: [ref] })
  return { id: ref.sha256, dir: (await client.extract(ref, join(box.dir, `copy-${copies++}`))).path }
}

function isRunning(pid) {
  try {
    return process.kill(Number(pid), 0)
  } catch {
    return false
  }
}

const ODD_NAMES = {
  'a b.txt': '1',
  '"quoted".txt': '2',
  "it's": '3',
  'line\nend.txt': '4',
  '-dash': '5',
  'e\u0301.txt': '6',
  ':(top)*': '7',
}
const BACKUP = await tarOf({ 'xmsg-attachments-backup.json': '{}' })
const FILTERED = 'has a git filter, such as LFS or git-crypt'
const NESTED = 'a repository of its own, to be sent as a project'

t.test('a project is what git sees, as it is on disk', async (t) => {
  const dir = repository('app', {
    '.gitignore': '*.log\n/dist/\n',
    'a.js': 'old',
    'gone.js': 'x',
    'src/.gitignore': '!keep.log\n*.tmp\n',
    ...ODD_NAMES,
  })
  writeFiles(dir, { 'forced.log': 'tracked' })
  git(dir, ['add', '-f', 'forced.log'])
  rmSync(join(dir, 'gone.js'))
  writeFiles(dir, {
    'a.js': 'new',
    'x.log': '',
    'dist/a.js': '',
    'src/keep.log': 'kept',
    'src/a.tmp': '',
    'src/dist/b.js': 'b',
    '.env': 'A=1',
    '.env-prod': 'A=1',
    '.env-sample': 'A=',
  })
  symlinkSync('a.js', join(dir, 'link'))
  writeFiles(dir, { 'kept.tar': BACKUP })
  linkSync(box.dbPath, join(dir, 'data.bin'))
  const { ref, bytes, leftOut } = await stage({ project: dir })
  t.equal(ref.name, 'app.zip')
  t.strictSame(await unzip(bytes), {
    '.gitignore': '*.log\n/dist/\n',
    '.env-sample': 'A=',
    'a.js': 'new',
    'forced.log': 'tracked',
    'src/.gitignore': '!keep.log\n*.tmp\n',
    'src/keep.log': 'kept',
    'src/dist/b.js': 'b',
    ...ODD_NAMES,
  })
  t.strictSame(leftOut, {
    '.env': 'looks like a secret',
    '.env-prod': 'looks like a secret',
    'data.bin': 'protected',
    'kept.tar': 'protected',
    link: 'a symlink',
  })
  t.strictSame(await namesIn({ project: join(dir, 'src') }), ['.gitignore', 'dist/b.js', 'keep.log'])
  await t.rejects(stage({ project: join(dir, 'dist') }), { detail: /git ignores all of it/ })

  t.match((await stage({ path: dir })).warning, /git ignores \(dist\/, src\/a.tmp, x.log\).*project/)
  t.equal(
    (await stage({ path: join(dir, 'dist') })).warning,
    undefined,
    'an ignored folder was named on purpose',
  )
})

t.test('a patch from a commit gives the working tree', async (t) => {
  const long = Array.from({ length: 50 }, (_, n) => `line ${n}\n`).join('')
  const dir = repository('changes', {
    '.gitignore': '*.log\n',
    'moved.txt': long,
    'run.sh': 'ls\n',
    'a.bin': '\0\x01',
    gone: 'x',
    'becomes-folder': 'x',
    'becomes-file/a': 'x',
    unwatched: 'a',
    ...ODD_NAMES,
  })
  const copy = clone(dir)
  const base = git(dir, ['rev-parse', 'HEAD'])
  await t.rejects(stage({ project: dir, since: 'HEAD' }), {
    code: 'bad_request',
    detail: /nothing has changed/,
  })
  writeFiles(dir, { 'committed.txt': 'c' })
  commit(dir)
  git(dir, ['mv', 'moved.txt', 'here.txt'])
  git(dir, ['update-index', '--assume-unchanged', 'unwatched'])
  for (const path of ['gone', 'becomes-folder', 'becomes-file']) rmSync(join(dir, path), { recursive: true })
  for (const path of Object.keys(ODD_NAMES)) appendFileSync(join(dir, path), 'more')
  writeFiles(dir, {
    'a.bin': Buffer.from([0, 255]),
    'new/empty': '',
    'back\\slash': 'x',
    'becomes-folder/a': 'y',
    'becomes-file': 'y',
    unwatched: 'b',
    'x.log': 'x',
  })
  chmodSync(join(dir, 'run.sh'), 0o755)
  symlinkSync('run.sh', join(dir, 'link'))

  const { ref, bytes, text, leftOut } = await stage({ project: dir, since: 'HEAD~1' })
  t.strictSame([ref.name, leftOut], ['changes.patch', {}])
  t.match(text, new RegExp(`^Changes since commit ${base}`))
  t.match(text, 'rename to here.txt')
  git(copy, ['apply'], bytes)
  t.strictSame(treeOf(copy), treeOf(dir, /^\.git$|\.log$/))
  t.strictSame(readdirSync(process.env.TMPDIR), [])
})

t.test('a worktree, a submodule, a sparse checkout and a repository with no commit', async (t) => {
  const main = repository('main', { 'a.txt': 'a\n', 'docs/b.txt': 'b\n' })
  const tree = join(box.dir, 'tree')
  git(main, ['worktree', 'add', '-q', tree])
  git(tree, ['sparse-checkout', 'set', 'src'])
  writeFiles(tree, { 'a.txt': 'changed\n' })
  t.strictSame(await namesIn({ project: tree }), ['a.txt'])
  t.strictSame((await stage({ project: tree })).leftOut, { 'docs/b.txt': 'outside the sparse checkout' })
  t.strictSame((await stage({ project: tree, since: 'main' })).text.match(/^diff.*/gm), [
    'diff --git a/a.txt b/a.txt',
  ])
  await t.rejects(stage({ project: tree, since: 'main' }, { roots: [tree] }), {
    code: 'denied',
    detail: /kept elsewhere/,
  })

  git(main, ['submodule', 'add', '-q', repository('library', { 'lib.js': 'x' }), 'vendor/lib'])
  commit(main)
  repository('main/cloned', { 'c.js': 'x' })
  writeFiles(main, { 'vendor/lib/lib.js': 'changed', 'new.txt': 'n' })
  for (const since of [undefined, 'HEAD'])
    t.strictSame((await stage({ project: main, since })).leftOut, { 'vendor/lib': NESTED, cloned: NESTED })
  t.strictSame(await namesIn({ project: join(main, 'vendor/lib') }), ['lib.js'])

  const fresh = writeFiles(join(box.dir, 'fresh'), { 'a.txt': 'a' })
  await t.rejects(stage({ project: fresh }), { code: 'bad_request', detail: /not in a git repository/ })
  await t.rejects(stage({ project: fresh, since: 'HEAD' }), { detail: /not in a git repository/ })
  git(fresh, ['init', '-q'])
  t.strictSame(await namesIn({ project: fresh }), ['a.txt'])
  await t.rejects(stage({ project: fresh, since: 'HEAD' }), { detail: /no commit yet/ })
})

t.test("the patches of a worktree's subfolder apply in that subfolder", async (t) => {
  const top = repository('mono', { 'pkg/ui/a.txt': 'a\n', 'pkg/ui/old.txt': 'old\n', 'other.txt': 'o\n' })
  const tree = join(box.dir, 'mono-tree')
  git(top, ['worktree', 'add', '-q', tree])
  const [own, copy] = [join(tree, 'pkg/ui'), join(clone(top), 'pkg/ui')]
  const { id, dir } = await unpacked({ project: own })
  writeFiles(dir, { 'a.txt': 'theirs\n', 'img/a.bin': '\0\x01' })
  chmodSync(join(dir, 'a.txt'), 0o755)
  renameSync(join(dir, 'old.txt'), join(dir, 'new.txt'))
  const { bytes, text } = await stage({ project: dir, since: id })
  t.match(text, 'git apply -p3')
  git(own, ['apply'], bytes)
  t.strictSame(treeOf(own), treeOf(dir))

  writeFiles(tree, { 'other.txt': 'not in the patch\n' })
  const mine = await stage({ project: own, since: 'HEAD' })
  t.notMatch(mine.text, 'other.txt')
  git(copy, ['apply'], mine.bytes)
  t.strictSame(treeOf(copy), treeOf(own))
})

t.test('a patch from an archive, whose folder is in no repository or in one that ignores it', async (t) => {
  const own = repository('origin', {
    '.gitignore': '*.log\n',
    '.gitattributes': '* text=auto eol=crlf\n',
    'a.txt': 'a\r\nb\r\n',
    ...ODD_NAMES,
  })
  git(writeFiles(own, { 'forced.log': 'a\r\n' }), ['add', '-f', 'forced.log'])
  const { id, dir } = await unpacked({ project: own })
  t.strictSame(treeOf(dir), treeOf(own))
  await t.rejects(stage({ project: dir, since: id }), { detail: /nothing has changed/ })
  writeFiles(dir, {
    'a.txt': 'a\r\nc\r\n',
    'forced.log': 'b\r\n',
    'ignored.log': 'x',
    'line\nend.txt': 'changed',
    'new.txt': 'n',
  })
  const { bytes } = await stage({ project: dir, since: id.slice(0, 12) })
  git(own, ['apply'], bytes)
  t.strictSame(treeOf(own), treeOf(dir, /^ignored/))

  const inside = join(repository('dotfiles', { '.gitignore': 'state/\n' }), 'state/copy')
  cpSync(dir, inside, { recursive: true })
  t.same((await stage({ project: inside, since: id })).bytes, bytes)
  await t.rejects(stage({ project: writeFiles(join(box.dir, 'unrelated'), { z: 'z' }), since: id }), {
    detail: /none of the files of origin.zip/,
  })
  await t.rejects(stage({ project: dir, since: 'f'.repeat(12) }), {
    code: 'not_found',
    detail: /no commit here/,
  })
  git(own, ['tag', id.slice(0, 12)])
  t.match((await stage({ project: own, since: id.slice(0, 12) })).text, /^Changes since commit/)
})

t.test('what unpacking left out is not taken for deleted', async (t) => {
  const data = await tarOf({
    'a.txt': 'a\n',
    link: { type: 'symlink', linkname: 'a.txt' },
    '.git/config': 'x',
  })
  const { id, dir } = await unpacked({ name: 'work.tar', data })
  writeFiles(dir, { 'a.txt': 'b\n', link: 'made again' })
  const { text, leftOut } = await stage({ project: dir, since: id })
  t.strictSame(text.match(/^diff.*/gm), ['diff --git a/a.txt b/a.txt'])
  t.strictSame(leftOut, { link: 'not among the unpacked files' })
  t.match(text, '--directory=SUBFOLDER')
})

t.test("a zip's comment can't lead a patch out of the repository", async (t) => {
  for (const folder of ['../up/', 'a/.git/hooks/']) {
    const zip = new ZipWriter()
    zip.add('a', 0o100644, Buffer.from('a'))
    const { id, dir } = await unpacked({ name: 'a.zip', data: zip.end(subfolderComment(folder)) })
    t.match((await stage({ project: writeFiles(dir, { a: 'b' }), since: id })).text, 'diff --git a/a b/a')
  }
})

t.test('a patch names what git cannot take, follows no symlink, and has a bound', async (t) => {
  const dir = repository('unfit', { 'src/a.txt': 'a\n' })
  rmSync(join(dir, 'src'), { recursive: true })
  symlinkSync(writeFiles(join(box.dir, 'private'), { 'a.txt': 'hidden\n' }), join(dir, 'src'))
  writeFileSync(Buffer.from(`${dir}/caf\xe9`, 'latin1'), 'x')
  writeFiles(dir, { '.GIT/config': 'x' })
  const { text, leftOut } = await stage({ project: dir, since: 'HEAD' })
  t.strictSame(leftOut, { 'caf\ufffd': 'a name that is not UTF-8', '.GIT/config': "git's own data" })
  t.match(text, 'diff --git a/src/a.txt b/src/a.txt\ndeleted')
  t.notMatch(text, 'hidden')

  truncateSync(join(writeFiles(dir, { 'disk.img': '' }), 'disk.img'), 2 ** 30 + 1)
  await t.rejects(stage({ project: dir, since: 'HEAD' }), { code: 'payload_too_large', detail: /1 GiB/ })
})

t.test("line ends and modes count as the repository's settings say", async (t) => {
  const dir = clone(
    repository('windows', { 'a.txt': 'a\nb\n', 'b.txt': 'b\n' }),
    '-c',
    'core.autocrlf=true',
    '-c',
    'core.filemode=false',
  )
  writeFiles(dir, { 'a.txt': 'a\r\nc\r\n', 'b.txt': 'b\r\n' })
  chmodSync(join(dir, 'a.txt'), 0o755)
  t.match(
    (await stage({ project: dir, since: 'HEAD' })).text,
    /\n\ndiff.*\nindex.*\n.*\n.*\n@@.*\n a\n-b\n\+c\n$/,
  )
})

t.test('a patch quotes no secret, and names those that changed', async (t) => {
  const dir = repository('secrets', {
    '.env': 'A=hidden',
    'deploy.txt': PRIVATE_KEY,
    'was-key.txt': PRIVATE_KEY,
    '.npmrc': '_authToken=hidden',
    'kept.tar': BACKUP,
    'same.env': 'B=1',
    '.gitattributes': 'a.js -diff\n',
    'a.js': `1\n2\n${AWS_KEY}\n`,
  })
  for (const path of ['.env', 'deploy.txt', 'kept.tar']) rmSync(join(dir, path))
  writeFiles(dir, {
    '.npmrc': 'fund=false',
    'was-key.txt': 'moved',
    'new.pem': PRIVATE_KEY,
    'a.js': '1\n2\n',
    'b c.js': `1\n${AWS_KEY}\n`,
  })
  linkSync(box.dbPath, join(dir, 'data.bin'))
  const { text, leftOut, secret } = await stage({ project: dir, since: 'HEAD' })
  t.notMatch(text, /hidden|PRIVATE|data\.bin/)
  const secrets = ['.env', '.npmrc', 'deploy.txt', 'kept.tar', 'new.pem', 'was-key.txt'].map((path) => [
    path,
    'looks like a secret',
  ])
  t.strictSame(leftOut, { ...Object.fromEntries(secrets), 'data.bin': 'protected' })
  t.equal(
    secret,
    'secrets.patch holds what looks like a secret (an AWS key that was removed in a.js, line 3; an AWS key in b c.js, line 2)',
  )
})

t.test('no program that the repository names is run, and nothing in it changes', async (t) => {
  const dir = repository('planted', {
    '.gitattributes': '*.psd filter=a=b\n*.txt diff=mine\n',
    'a.psd': 'a',
    'same.psd': 'a',
    'a.txt': 'a',
  })
  const [script, mark] = [join(box.dir, 'planted.sh'), join(box.dir, 'was-run')]
  writeFileSync(script, `#!/bin/sh\ntouch ${mark}\n`, { mode: 0o755 })
  cpSync(script, join(dir, '.git/hooks/post-index-change'))
  // A file as new as the index must be read to be compared.
  writeFiles(dir, { 'a.psd': 'b', 'a.txt': 'b', 'new.psd': 'n' })
  git(dir, ['add', 'a.psd'])
  rmSync(mark, { force: true })
  utimesSync(join(dir, '.git/index'), 1, 1)
  for (const key of [
    'core.fsmonitor',
    'filter.a=b.clean',
    'filter.a=b.process',
    'diff.mine.textconv',
    'diff.external',
    'core.pager',
  ])
    git(dir, ['config', key, script])
  git(dir, ['config', 'filter.a=b.required', 'true'])
  const stamps = () =>
    readdirSync(dir, { recursive: true }).map((path) => `${path} ${statSync(join(dir, path)).mtimeMs}`)
  const before = stamps()
  // As in a hook.
  process.env.GIT_DIR = join(box.dir, 'another.git')
  t.teardown(() => delete process.env.GIT_DIR)

  t.strictSame((await stage({ project: dir })).leftOut, {
    'a.psd': FILTERED,
    'same.psd': FILTERED,
    'new.psd': FILTERED,
  })
  t.strictSame((await stage({ project: dir, since: 'HEAD' })).leftOut, {
    'a.psd': FILTERED,
    'new.psd': FILTERED,
  })
  t.strictSame(await namesIn({ project: dir }), ['.gitattributes', 'a.txt'])
  await stage({ path: dir })
  await t.rejects(stage({ project: dir, since: `--output=${mark}` }), { detail: /no name of a commit/ })
  t.notOk(existsSync(mark))
  t.strictSame(stamps(), before)
})

t.test("no filter of the user's own settings, or of a submodule's, is run", async (t) => {
  const mark = join(box.dir, 'filter-ran')
  const files = { '.gitattributes': '*.psd filter=mine\n', 'a.psd': 'a' }
  const dir = repository('outer', files)
  git(dir, ['submodule', 'add', '-q', repository('inner', files), 'inner'])
  commit(dir)
  for (const index of ['.git/index', '.git/modules/inner/index']) utimesSync(join(dir, index), 1, 1)
  git(join(dir, 'inner'), ['config', 'filter.inner.clean', `touch ${mark}`])
  git(dir, ['config', '--global', 'filter.mine.clean', `touch ${mark}`])
  t.teardown(() => rmSync(join(box.dir, '.gitconfig')))
  writeFiles(dir, {
    'a.psd': 'b',
    'inner/a.psd': 'b',
    'inner/.gitattributes': '* filter=inner\n',
    'new.txt': 'n',
  })
  t.equal((await stage({ project: dir, since: 'HEAD' })).leftOut['a.psd'], FILTERED)
  t.notOk(existsSync(mark))
})

t.test('a filter that could not be turned off, and settings outside .git, are refused', async (t) => {
  const dir = repository('odd-filter', { 'a.txt': 'a' })
  const mark = join(box.dir, 'odd-filter-ran')
  writeFileSync(join(dir, '.gitattributes'), '* filter=\xff\n', 'latin1')
  appendFileSync(join(dir, '.git/config'), `[filter "\xff"]\nclean = touch ${mark}\n`, 'latin1')
  utimesSync(join(dir, '.git/index'), 1, 1)
  await t.rejects(stage({ project: dir, since: 'HEAD' }), { detail: /filter whose name is not UTF-8/ })
  t.notOk(existsSync(mark))

  const config = '[core]\nrepositoryformatversion = 0\nworktree = .\n'
  const bare = writeFiles(join(box.dir, 'bare'), {
    HEAD: 'ref: refs/heads/a\n',
    'refs/a': '',
    'objects/a': '',
    config,
  })
  await t.rejects(stage({ project: bare }), { detail: /not in a git repository/ })
})

t.test('a text that a patch holds as binary is checked for secrets too', async (t) => {
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
  const top = repository('encoded', { 'in/gone.log': utf16(AWS_KEY), '.gitattributes': '*.log -text\n' })
  rmSync(join(top, 'in/gone.log'))
  writeFiles(top, {
    'in/shell.log': utf16(`a\n${AWS_KEY}`),
    'in/nul.log': `\0${'é'.repeat(3000)}\n\n${AWS_KEY}`,
  })
  const entry = { project: join(top, 'in'), since: 'HEAD' }
  t.match(
    (await stage(entry)).secret,
    '(an AWS key in the old in/gone.log, line 1; an AWS key in in/nul.log, line 3; an AWS key in in/shell.log, line 2)',
  )
  await t.rejects(stage(entry, { secrets: 'refuse' }), { code: 'denied' })
})

t.test("a member's folder can make it a secret, and attach warns without onWarning too", async (t) => {
  const { id } = await unpacked({ name: 'home.tar', data: await tarOf({ '.aws/config': 'a' }) })
  const warned = once(process, 'warning')
  await client.attach({ id, member: '.aws/config' })
  t.equal((await warned)[0].message, 'config looks like a secret')
})

t.test('a patch that fails leaves no git at work in its temporary folder', async (t) => {
  const dir = repository('failing', { 'a.txt': 'a' })
  const busy = join(box.dir, 'git.busy')
  const script = `case "$*" in *' init '*) : >${busy}; sleep 0.3; rm ${busy};; *ls-tree*) sleep 0.1; exit 1;; esac`
  const bin = writeFiles(join(box.dir, 'slow'), {
    git: `#!/bin/sh\n${script}\nPATH=${box.env.PATH} exec git "$@"\n`,
  })
  chmodSync(join(bin, 'git'), 0o755)
  process.env.PATH = `${bin}:${box.env.PATH}`
  t.teardown(() => (process.env.PATH = box.env.PATH))
  await t.rejects(stage({ project: dir, since: 'HEAD' }), { detail: /ls-tree failed/ })
  t.notOk(existsSync(busy))
})

t.test('a cancel or Ctrl-C ends git, and leaves no temporary folder', async (t) => {
  const dir = repository('endless', { 'a.txt': 'a' })
  const started = join(box.dir, 'git.pid')
  const bin = writeFiles(join(box.dir, 'bin'), { git: `#!/bin/sh\necho $$ > ${started}\nexec sleep 600\n` })
  chmodSync(join(bin, 'git'), 0o755)
  process.env.PATH = `${bin}:${box.env.PATH}`
  t.teardown(() => (process.env.PATH = box.env.PATH))
  async function stopping(stop) {
    const pid = await until('git to start', () => existsSync(started) && readFileSync(started, 'utf8').trim())
    rmSync(started)
    await stop()
    await until('git to end', () => !isRunning(pid))
    t.strictSame(readdirSync(process.env.TMPDIR), [])
  }

  for (const entry of [{ path: dir }, { project: dir }, { project: dir, since: 'HEAD' }]) {
    const cancel = new AbortController()
    const refused = t.rejects(stage(entry, { signal: cancel.signal }), { message: 'cancelled' })
    await stopping(() => (cancel.abort(new Error('cancelled')), refused))
  }
  const { PATH, TMPDIR } = process.env
  const command = box.start(['send', 'me', '--project', dir, '--since', 'HEAD', '--as', 'me'], {
    env: { PATH, TMPDIR },
  })
  await stopping(async () => t.equal((await command.stop('SIGINT')).code, 130))
})

t.test(
  'a stream goes whole when secrets are refused, and no more is gzipped than a reader unpacks',
  async (t) => {
    const data = Readable.from([Buffer.from('harmless')])
    t.equal((await stage({ name: 'a.log', data }, { secrets: 'refuse' })).text, 'harmless')
    const path = join(writeFiles(box.dir, { 'zeros.img': '' }), 'zeros.img')
    truncateSync(path, 2 ** 30 + 1)
    await t.rejects(client.stage([{ path }], { compress: true }), { code: 'payload_too_large' })
  },
)

t.test('a wrong entry, or no room to make a patch in, is refused with the cause', async (t) => {
  await t.rejects(stage({ name: 'a' }), { detail: /give one of path/ })
  await t.rejects(stage({ project: '' }, { roots: [box.dir] }), { detail: /project is empty/ })
  await t.rejects(stage({ name: 'a', data: Readable.from(['text']) }), { detail: /must be bytes/ })
  const { TMPDIR } = process.env
  t.teardown(() => (process.env.TMPDIR = TMPDIR))
  process.env.TMPDIR = join(box.dir, 'nothing')
  await t.rejects(stage({ project: TMPDIR, since: 'HEAD' }), { code: 'unavailable', detail: /set TMPDIR/ })
})

t.test('attach does not pick one of the files of a message', async (t) => {
  const attachments = [
    await client.attach({ name: 'a', data: Buffer.from('a') }),
    await client.attach({ name: 'b', data: Buffer.from('b') }),
  ]
  const { message_id: messageId } = await client.send({ to: 'alice', text: 'two', attachments })
  await t.rejects(client.attach({ messageId }), { detail: /2 files; give an index/ })
})

t.test('a stream that fills one buffer again and again goes unchanged', async (t) => {
  const reused = Buffer.alloc(1)
  async function* data() {
    for (const letter of 'abc') yield reused.fill(letter)
  }
  t.equal((await stage({ name: 'a.log', data: data() }, { secrets: 'refuse' })).text, 'abc')
})

t.test('a cancel ends an upload', async (t) => {
  const cancel = new AbortController()
  let chunks = 0
  async function* data() {
    for (; chunks < 100; chunks++) {
      if (chunks === 1) cancel.abort(new Error('cancelled'))
      yield Buffer.alloc(1000)
    }
  }
  await t.rejects(stage({ name: 'a.bin', data: data() }, { signal: cancel.signal }), { message: 'cancelled' })
  t.equal(chunks, 1)
})

t.test('a partial clone fetches nothing', async (t) => {
  const origin = repository('whole', { 'a.txt': 'old\n' })
  commit(writeFiles(origin, { 'a.txt': 'new\n' }))
  git(origin, ['config', 'uploadpack.allowFilter', 'true'])
  const dir = clone(`file://${origin}`, '--filter=blob:none')
  await t.rejects(stage({ project: dir, since: 'HEAD~1' }), { detail: /partial clone/ })
})

t.test('a project that may not go, or with no git on PATH, is refused with the cause', async (t) => {
  const dir = join(box.dir, 'fresh')
  await t.rejects(stage({ project: box.dir }), { code: 'denied' })
  await t.rejects(stage({ project: dir }, { roots: [join(box.dir, 'app')] }), { code: 'denied' })
  await t.rejects(stage({ project: join(dir, 'a.txt') }), { detail: /not a folder/ })
  await t.rejects(stage({ project: join(dir, '.git') }), { detail: /not in a git repository's working tree/ })
  process.env.PATH = join(box.dir, 'nothing')
  t.teardown(() => (process.env.PATH = box.env.PATH))
  for (const since of [undefined, 'HEAD'])
    await t.rejects(stage({ project: dir, since }), {
      code: 'unavailable',
      detail: /git, which is not on PATH/,
    })
  t.strictSame(await namesIn({ path: dir }), ['a.txt'])
})
