import fs, { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { filesIn, sessionBox } from '../support/session.js'

t.test('targets', async (t) => {
  const { session, add, memory } = await sessionBox(t, { workspaceMount: '/workspace' })
  const { id } = await add('sales.csv', 'a,b\n')
  for (const [target, way] of [
    ['~/memory/a/b.csv', 'a/b.csv'],
    ['~/memory/', 'attachments/sales.csv'],
    ['~/memory/q3/', 'q3/sales.csv'],
    ['~/memory/a/../top.csv', 'top.csv'],
    ['~/memory/..odd name 予算', '..odd name 予算'],
  ]) {
    const path = join(memory, way)
    t.strictSame(await session.write(target, { fromAttachment: id }), {
      path,
      workspacePath: `/workspace/${way}`,
      size: 4,
    })
    t.equal(readFileSync(path, 'utf8'), 'a,b\n')
  }
  t.equal(filesIn(memory).length, 5)
  writeFileSync(join(memory, 'top.csv'), 'edit')
  t.equal((await session.read(id)).content[1].text, 'a,b\n', 'memory holds a copy')
  for (const target of [
    'b.csv',
    'https://example.org/',
    'ipfs://name',
    '~/memory/a\0b',
    `~/memory/${'x'.repeat(300)}`,
  ]) {
    await t.rejects(session.write(target, { fromAttachment: id }), { code: 'bad_request' })
  }
})

t.test('other bytes are replaced only when asked', async (t) => {
  const { session, add, memory, folder } = await sessionBox(t)
  const [old, next] = [await add('a', 'old'), await add('a', 'new')]
  const write = (target, { id }, overwrite) =>
    session.write(`~/memory/${target}`, { fromAttachment: id, overwrite })
  const written = await write('d/a', old)
  t.strictSame(written, { path: join(memory, 'd/a'), size: 3 })
  t.strictSame(await write('d/a', old), written, 'the same bytes count as written')
  await t.rejects(write('d/a', next), { code: 'conflict', message: /overwrite/ })
  await t.rejects(write('d', next, true), { code: 'conflict', message: /folder/ })
  await t.rejects(write('d/a/b', next, true), { code: 'conflict' })
  t.equal(readFileSync(written.path, 'utf8'), 'old')
  await write('d/a', next, true)
  t.equal(readFileSync(written.path, 'utf8'), 'new')

  const race = await Promise.allSettled([write('race', old), write('race', next)])
  t.strictSame(race.map((result) => result.reason?.code).sort(), ['conflict', undefined])
  t.strictSame(filesIn(memory), ['d/a', 'race'])
  t.notMatch(filesIn(folder).join(), /\.part/)
})

t.test('nothing escapes the memory folder', async (t) => {
  const { session, add, memory, dir } = await sessionBox(t)
  const { id } = await add('a.txt', 'payload')
  const outside = join(dir, 'outside')
  mkdirSync(outside)
  mkdirSync(join(memory, 'real'), { recursive: true })
  writeFileSync(join(outside, 'kept'), 'kept')
  const links = {
    folder: outside,
    file: join(outside, 'kept'),
    dangling: join(outside, 'new'),
    loop: 'loop',
    inner: 'real',
  }
  for (const [name, to] of Object.entries(links)) symlinkSync(to, join(memory, name))

  const paths = [
    '..',
    '../x',
    'a/../../x',
    `${outside}/x`,
    'folder/',
    'folder/sub/x',
    'file',
    'dangling',
    'dangling/x',
    'loop',
  ]
  for (const target of [...paths.map((path) => `~/memory/${path}`), `${outside}/x`, '~/memory2/x', '../x']) {
    await t.rejects(
      session.write(target, { fromAttachment: id, overwrite: true }),
      { code: 'denied' },
      target,
    )
    await t.rejects(session.beginFileUpload({ size: 0, target: { memoryPath: `${target}/y` } }), {
      code: /denied|conflict/,
    })
  }

  const { uploadId } = await session.beginFileUpload({ size: 0, target: { memoryPath: 'later/x' } })
  symlinkSync(outside, join(memory, 'later'))
  await t.rejects(
    session.commitFileUpload({ uploadId }),
    { code: 'denied' },
    'a symlink made after the begin',
  )

  t.strictSame(fs.readdirSync(outside), ['kept'])
  t.equal(readFileSync(join(outside, 'kept'), 'utf8'), 'kept')
  t.equal((await session.write('~/memory/inner/', { fromAttachment: id })).path, join(memory, 'real/a.txt'))
})

t.test('blanks and quotes around a target are not part of it', async (t) => {
  const { session, add, memory } = await sessionBox(t)
  const { id } = await add('a.txt', 'a')
  for (const target of ['~/memory/dir/ ', '"~/memory/dir/ "', " '~/memory/dir/a.txt'\n"]) {
    t.equal((await session.write(target, { fromAttachment: id })).path, join(memory, 'dir/a.txt'))
  }
})

t.test('the memory folder may be a symlink', async (t) => {
  const { open, add, dir } = await sessionBox(t)
  mkdirSync(join(dir, 'notes'))
  symlinkSync('notes', join(dir, 'link'))
  const session = await open({ memoryDir: join(dir, 'link') })
  const { path } = await session.write('~/memory/a', { fromAttachment: (await add('a', 'a')).id })
  t.equal(path, join(dir, 'notes/a'))
})

const OTHER_DISK = '/dev/shm'
const skip = !fs.existsSync(OTHER_DISK) && `${OTHER_DISK} does not exist`

t.test('memory on another file system', { skip }, async (t) => {
  const memoryDir = fs.mkdtempSync(join(OTHER_DISK, 'xa-'))
  t.teardown(() => fs.rmSync(memoryDir, { recursive: true }))
  const { session, add } = await sessionBox(t, { memoryDir })
  const [old, next] = [await add('a', 'old'), await add('a', 'new')]
  await session.write('~/memory/a', { fromAttachment: old.id })
  await t.rejects(session.write('~/memory/a', { fromAttachment: next.id }), { code: 'conflict' })
  await session.write('~/memory/a', { fromAttachment: next.id, overwrite: true })
  t.equal(readFileSync(join(memoryDir, 'a'), 'utf8'), 'new')
  t.strictSame(filesIn(memoryDir), ['a'])
})
