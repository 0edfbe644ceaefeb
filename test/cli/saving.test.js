import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { namedFiles } from '../../dist/cli/save.js'
import { connect } from '../../dist/client/index.js'
import { startAltered } from '../support/altered-daemon.js'
import { commands, jsonLines } from '../support/commands.js'
import { sandbox, until } from '../support/daemon.js'

const box = sandbox(t)
const { json, write, read } = commands(box)
await startAltered(box, 'unreliable-daemon.js')
const options = { sockets: box.sockets, stateDir: box.stateDir }
await (await connect({ ...options, as: 'bob' })).close()
const alice = await connect({ ...options, as: 'alice' })
t.teardown(() => alice.close())

const bob = (...args) => box.run([...args, '--as', 'bob'])
const namesIn = (...path) => readdirSync(join(box.dir, ...path)).sort()

async function send(to, ...files) {
  const attachments = []
  for (const [name, data] of files) attachments.push(await alice.attach({ name, data: Buffer.from(data) }))
  return (await alice.send({ to, text: 'files', attachments })).message_id
}

t.test('every file of a message gets a safe name of its own', (t) => {
  const given = ['a.txt', 'a.txt', 'a-1.txt', '../../a.txt', 'Makefile', 'Makefile']
  const refs = given.map((name) => ({ name }))
  t.same(
    namedFiles('ID', refs).map(({ name }) => name),
    ['a.txt', 'a-1-1.txt', 'a-1.txt', 'a-3.txt', 'Makefile', 'Makefile-5'],
  )
  t.end()
})

t.test('files that are lost are reported, leave nothing, and do not jam the queue', async (t) => {
  const long = randomBytes(2_000_000)
  const lost = ['gone.txt', 'lost.txt', 'garbled.txt'].map((name) => [name, 'text'])
  const first = await send('bob', ...lost, ['damaged.bin', long], ['cut-but-sound.bin', long])
  const second = await send('bob', ['next.txt', 'next'])

  const { code, stdout, stderr } = await bob('inbox', '--save', 'in', '--json')
  t.equal(code, 1)
  t.same(stderr.match(/(?<=^xmsg-attachments: )\w+/gm), ['gone', 'not_found', 'integrity', 'integrity'])
  t.same(
    jsonLines(stdout).map(({ saved }) => saved),
    [[join(box.dir, 'in', first, 'cut-but-sound.bin')], [join(box.dir, 'in', second, 'next.txt')]],
  )
  t.same(namesIn('in', first), ['cut-but-sound.bin'])
  t.ok(read(`in/${first}/cut-but-sound.bin`).equals(long))
  t.has(await bob('inbox'), { code: 0, stdout: '' })
})

t.test('a message whose file may yet come stays queued, and is passed over', async (t) => {
  const [far, near] = [await send('bob', ['far.txt', 'far']), await send('bob', ['near.txt', 'near'])]
  const idsOf = ({ stdout }) => jsonLines(stdout).map(({ message_id }) => message_id)
  const saving = await bob('inbox', '--wait', '1h', '--save', 'in', '--json')
  t.match(saving, { code: 1, stderr: `peer_unreachable: message ${far} stays queued` })
  t.strictSame([idsOf(saving), idsOf(await bob('inbox', '--json'))], [[near], [far]])
})

t.test('a message that could not be saved or printed stays queued', async (t) => {
  const id = await send('bob', ['a.txt', 'a'])
  t.match(await bob('inbox', '--save', write('a-file', '')), { code: 1, stderr: /cannot save to .*a-file/ })

  mkdirSync(join(box.dir, 'elsewhere'))
  symlinkSync('../elsewhere', join(box.dir, 'in', id))
  t.match(await bob('inbox', '--save', 'in'), { code: 1, stderr: /conflict: .* is a symlink/ })
  t.same(namesIn('elsewhere'), [])

  const unread = box.start(['inbox', '--as', 'bob'])
  unread.child.stdout.destroy()
  t.match(await unread.exited, { code: 1, stderr: /standard output/ })

  const printed = await json('bob', ['inbox', '--wait', '1h'])
  t.strictSame(
    printed.map(({ message_id }) => message_id),
    [id],
    'and --wait ends with the first',
  )
})

t.test('get replaces other bytes only with --force, and never through a symlink', async (t) => {
  const id = await send('bob', ['same.txt', 'same'], ['r.md', 'one'], ['r.md', 'two'], ['link.txt', 'new'])
  write('out/same.txt', 'same')
  write('out/r.md', 'own')
  symlinkSync(join(box.dir, write('outside.txt', 'old')), join(box.dir, 'out/link.txt'))
  const contents = () => ['out/r.md', 'out/r-2.md', 'outside.txt'].map((path) => read(path, 'utf8'))

  const { code, stdout, stderr } = await bob('get', id, '-o', 'out', '--json')
  t.equal(code, 1)
  t.strictSame(
    jsonLines(stdout).map(({ index, saved }) => [index, saved]),
    [
      [0, join(box.dir, 'out/same.txt')],
      [2, join(box.dir, 'out/r-2.md')],
    ],
  )
  t.match(stderr, /r\.md holds other bytes.*--force/)
  t.same(contents(), ['own', 'two', 'old'])

  t.match(await bob('get', id, '-o', 'out', '--force'), { code: 1, stderr: /link\.txt is a symlink/ })
  t.same(contents(), ['one', 'two', 'old'])

  await json('bob', ['get', id, '2'])
  t.equal(read('r-2.md', 'utf8'), 'two', 'one file has the name that it has among all')
  t.match(await bob('get', id, '4'), { code: 1, stderr: /not_found: .*from 0 to 3/ })
})

t.test('an interrupted download leaves nothing', async (t) => {
  const id = await send('bob', ['stalled.bin', randomBytes(200_000)])
  const get = box.start(['get', id, '0', '-o', 'partial/', '--as', 'bob'])
  await until('the download to begin', () => existsSync(join(box.dir, 'partial')) && namesIn('partial')[0])
  t.equal((await get.stop('SIGINT')).code, 130)
  t.same(namesIn('partial'), [])
})
