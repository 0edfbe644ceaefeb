// What `member` can name, and archives as other programs leave them.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { pdf, zipOf } from '../support/documents.js'
import { numberedLines, readingBox, tarOf } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, session, idOf } = await readingBox(t)
const textOf = async (data, member) => (await read(data, { member })).text

const trace = await zipOf({ 'test.trace': 'click\ntimeout\n', 'shots/1.txt': 'one' })
const PROJECT = await zipOf({
  'README.md': 'hello\n',
  'app/[id]/page.tsx': 'by id\n',
  'app/i/page.tsx': 'by letter\n',
  'src/a.ts': 'alpha\n',
  'src/deep/b.ts': 'beta\n',
  'src/deep/c.js': 'gamma\n',
  'e2e/trace.zip': trace,
  'e2e/trace.zip/note': 'not in the zip\n',
  'old.tgz': gzipSync(await tarOf({ 'report.pdf': pdf(['one', 'two']) })),
})

t.test('a path leads into the archives inside', async (t) => {
  t.equal(await textOf(PROJECT, 'e2e/trace.zip/test.trace'), 'click\ntimeout\n')
  t.equal(await textOf(PROJECT, 'e2e/trace.zip/note'), 'not in the zip\n', 'an exact name comes first')
  t.equal(await textOf(PROJECT, 'e2e/trace.zip/'), '3 shots/ (1 file)\n14 test.trace\n')
  t.has(await read(PROJECT, { member: 'old.tgz/report.pdf', page: 2 }), {
    format: 'pdf',
    text: '[page 2]\ntwo\n',
  })
  const saved = await session.write('~/memory/', {
    fromAttachment: await idOf(PROJECT),
    member: 'e2e/trace.zip/shots/1.txt',
  })
  t.strictSame([saved.path.split('/').at(-1), readFileSync(saved.path, 'utf8')], ['1.txt', 'one'])
  await t.rejects(read(PROJECT, { member: 'e2e/trace.zip/1.txt' }), {
    message: /such as "e2e\/trace.zip\/shots\/1.txt"/,
  })
  await t.rejects(read(PROJECT, { member: 'README.md/a' }), {
    message: /"README.md" is a text file, which has no members/,
  })
})

t.test('archives open four deep, and a deeper one gets a summary', async (t) => {
  const nested = async (depth) =>
    zipOf(depth === 0 ? { a: 'core' } : { z: await nested(depth - 1), b: 'beside' })
  t.equal(await textOf(await nested(4), 'z/z/z/z/a'), 'core')
  const tooDeep = await nested(5)
  t.match(await read(tooDeep, { member: 'z/z/z/z/z/a' }), { view: 'summary', reason: /only up to 4/ })
  t.equal(await textOf(tooDeep, 'z/z/z/z/b'), 'beside')
})

t.test('a folder is listed one level deep', async (t) => {
  t.match(
    await textOf(PROJECT, '/'),
    /^16 app\/ \(2 files\)\n17 src\/ \(3 files\)\n\d+ e2e\/ \(2 files\)\n6 README.md\n\d+ old.tgz\n$/,
  )
  for (const member of ['src/', './src/', '/src/', 'src'])
    t.has(await read(PROJECT, { member }), { members: 3, text: '11 src/deep/ (2 files)\n6 src/a.ts\n' })
  t.equal(
    await textOf(await tarOf({ 'uploads/': { type: 'directory' }, a: 'a' }), '/'),
    '0 uploads/ (0 files)\n1 a\n',
  )
  await t.rejects(read(PROJECT, { member: 'lib/' }), { code: 'bad_request', message: /no member "lib\/"/ })
  await t.rejects(session.write('~/memory/', { fromAttachment: await idOf(PROJECT), member: 'src/' }), {
    message: /not one file/,
  })
})

t.test('a glob names several members, unless it is the name of one', async (t) => {
  for (const [glob, paths] of Object.entries({
    'src/**/*.ts': 'src/a.ts src/deep/b.ts',
    'src/*.ts': 'src/a.ts',
    '*.{ts,js}': 'src/a.ts src/deep/b.ts src/deep/c.js',
    'src/deep/[!b].?s': 'src/deep/c.js',
    'app/[id]/*.tsx': 'app/[id]/page.tsx app/i/page.tsx',
    '**/deep/': 'src/deep/b.ts src/deep/c.js',
    'e2e/trace.zip/*.trace': 'test.trace',
  })) {
    t.equal((await textOf(PROJECT, glob)).replace(/^\d+ /gm, '').trim().replaceAll('\n', ' '), paths, glob)
  }
  t.equal(await textOf(PROJECT, 'app/[id]/page.tsx'), 'by id\n')
  t.has(await search(PROJECT, 'a$', { member: 'src/**/*.ts' }), { matches: 2 })
  await t.rejects(read(PROJECT, { member: '*.{ts' }), { code: 'bad_request', message: /not a valid glob/ })
  const long = await zipOf({ ['a'.repeat(3000)]: '' })
  await t.rejects(read(long, { member: `${'*a'.repeat(40)}*b` }), {
    code: 'bad_request',
    message: /no member/,
  })
})

t.test('bytes after the end of an archive are left out, with a note', async (t) => {
  t.match(await read(sample('trailing-byte.zip')), { text: '30000 big.txt\n', reason: /after its end/ })
  const log = numberedLines(30_000)
  const named = execFileSync('gzip', ['-c', new URL(import.meta.url).pathname])
  for (const after of ['\n', 'PK\x05\x06 sent from my phone', 'x'.repeat(5000)]) {
    const padded = (bytes) => Buffer.concat([bytes, Buffer.from(after)])
    for (const archive of [
      await zipOf({ a: log }),
      await tarOf({ a: log }),
      gzipSync(await tarOf({ a: log })),
    ]) {
      t.match(await read(padded(archive)), { members: 1, reason: /after its end/ })
      t.equal((await read(padded(archive), { member: 'a', tail: 1 })).text, '30000:line 30000\n')
    }
    const several = padded(Buffer.concat([named, gzipSync(log), gzipSync('last\n')]))
    t.match(await read(several, { tail: 1 }), { text: /:last\n$/, reason: /after its end/ })
  }
  const zeros = Buffer.concat([gzipSync('first\n'), Buffer.alloc(512)])
  t.has(await read(zeros), { text: 'first\n', reason: undefined }, 'padding needs none')
  t.match(await read(Buffer.concat([zeros, gzipSync('second\n')])), { reason: /after its end/ })
  const wrongSum = Buffer.concat([gzipSync(log), Buffer.from('\n')])
  wrongSum[wrongSum.length - 7] ^= 1
  t.match(await read(wrongSum), { view: 'summary', reason: /damaged/ })
})

t.test('no member hides another without a word', async (t) => {
  const latin = sample('latin.tar')
  t.equal((await read(latin)).text, '2 src/cafè\n1 src/café\n')
  t.strictSame([(await textOf(latin, 'src/cafè')).length, (await textOf(latin, 'src/café')).length], [2, 1])
  const alike = await zipOf({ é: 'composed', 'e\u0301': 'apart' })
  t.match(await read(alike), { text: '8 é\n5 é (2)\n', reason: /a number added \(1\)/ })
  t.equal(await textOf(alike, 'é (2)'), 'apart')
  t.match(await read(await tarOf({ a: 'old', './a': 'newer' })), {
    text: '5 a\n',
    reason: /replaces are left out \(1\)/,
  })
})

t.test('a tar without its end says that it may be cut off', async (t) => {
  const cut = sample('cut-at-boundary.tar')
  t.match(await read(cut), { members: 1, reason: /may be cut off/ })
  t.match(await search(cut, 'absent'), { matches: 0, reason: /may be cut off/ })
  t.notMatch((await read(await tarOf({ a: 'a' }))).reason, /cut off|after its end/)
})

t.test('a member that is too long for any path is refused', async (t) => {
  const member = '*/'.repeat(20_000)
  await t.rejects(read(await zipOf({ a: 'a' }), { member }), { code: 'bad_request', message: /too long/ })
})
