import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { pdf, SCAN, zipOf } from '../support/documents.js'
import { numberedLines, readingBox, tarOf } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, session, idOf, memory, dir } = await readingBox(t)

const LOG = numberedLines(120_000)
const MEMBERS = {
  'results/1.txt': 'one\nPASSED\n',
  'results/2.txt': 'two\nFAILED\n',
  'long.log': LOG,
  'old.log.gz': gzipSync('FAILED earlier\n'),
  'report.pdf': pdf(['all well', 'it FAILED', SCAN]),
  'plot.gif': sample('red-then-blue.gif'),
  'inner.zip': sample('logs.zip'),
  [`${'deep/'.repeat(30)}é.txt`]: '',
}
const tar = await tarOf(MEMBERS)

for (const [name, format, archive] of [
  ['zip', 'zip', await zipOf(MEMBERS)],
  ['zip without compression', 'zip', await zipOf(MEMBERS, { compress: false })],
  ['tar', 'tar', tar],
  ['tar.gz', 'tar', gzipSync(tar, { level: 1 })],
]) {
  t.test(name, async (t) => {
    const listing = Object.entries(MEMBERS).map(([path, content]) => `${content.length} ${path}\n`)
    const first = await read(archive)
    t.has(first, { view: 'text', format, members: 8, text: listing.join('') })
    t.match(first.reason, /member: PATH.*search_attachment/)
    t.has(await read(archive, { member: './results/2.txt' }), { format: 'text', text: 'two\nFAILED\n' })
    t.equal((await read(archive, { member: 'long.log', tail: 1 })).text, '120000:line 120000\n')
    t.has(await read(archive, { member: 'report.pdf', page: 2, lines: '1' }), {
      format: 'pdf',
      text: '1:it FAILED\n',
    })
    t.equal((await read(archive, { member: 'plot.gif' })).view, 'image')
    t.match(await read(archive, { member: 'inner.zip' }), { format: 'zip', reason: 'member: inner.zip/PATH' })

    const found = await search(archive, 'failed')
    t.equal(
      found.text,
      '[member results/2.txt]\n1-two\n2:FAILED\n[member old.log.gz]\n1:FAILED earlier\n[member report.pdf]\n[page 2]\n1:it FAILED\n',
    )
    t.match(found.reason, /Not searched: member report.pdf page 3: .*member plot.gif: /)
    t.equal((await search(archive, 'failed', { member: 'results/2.txt', context: 0 })).text, '2:FAILED\n')

    const { path } = await session.write(`~/memory/${name}/`, {
      fromAttachment: await idOf(archive),
      member: 'long.log',
    })
    t.equal(path, join(memory, name, 'long.log'))
    t.ok(readFileSync(path, 'utf8') === LOG)
    await t.rejects(read(archive, { member: '2.txt' }), {
      code: 'bad_request',
      message: /such as "results\/2.txt"/,
    })
    await t.rejects(read(archive, { page: 1 }), {
      code: 'bad_request',
      message: /it takes offset, lines, tail, member$/,
    })
  })
}

t.test('a gzip is read as the file inside', async (t) => {
  const gz = Buffer.concat([gzipSync(LOG), gzipSync('appended\n')])
  t.has(await read(gz, { offset: 7, length: 7 }), { format: 'gzip', text: 'line 2\n', next: 14 })
  t.equal((await read(gz, { offset: LOG.length })).text, 'appended\n')
  t.equal((await search(gz, 'appended', { context: 1 })).text, '120000-line 120000\n120001:appended\n')
  t.has(await read(gzipSync(MEMBERS['report.pdf'])), { format: 'gzip', pages: 3 })
})

t.test("a member's path stays one line, and links are not followed", async (t) => {
  const archive = await tarOf({
    './': { type: 'directory' },
    './a\n[member b]': 'text',
    same: { type: 'link', linkname: './a\n[member b]' },
    holes: { type: 'file', size: 0, pax: { 'GNU.sparse.major': '1' } },
    out: { type: 'symlink', linkname: '/etc/passwd' },
  })
  t.match(await read(archive), { text: /^4 a\\u000a\[member b\]\n4 same\n$/, reason: /Symlinks/ })
  t.equal((await read(archive, { member: 'a\\u000a[member b]' })).text, 'text')
  t.equal((await read(archive, { member: 'same' })).text, 'text')
  t.match(await search(archive, 'same'), { matches: 0, reason: /name matches: member same\. .*Symlinks/ })
})

t.test('a tar in the oldest form is known by its checksum', async (t) => {
  const old = (await tarOf({ 'a.txt': 'words' })).fill(0, 257, 345).fill(' ', 148, 156)
  const sum = old.subarray(0, 512).reduce((total, byte) => total + byte)
  old.write(`${sum.toString(8).padStart(6, '0')}\0`, 148)
  t.equal((await read(old, { member: 'a.txt' })).text, 'words')
})

t.test('a damaged archive or member gets a summary that names the cause', async (t) => {
  const one = await zipOf({ 'aa/x': 'some words' }, { compress: false })
  const changed = (from, to) => Buffer.from(one.toString('latin1').replaceAll(from, to), 'latin1')
  const withField = (offset, value) => {
    const copy = Buffer.from(one)
    copy.writeUInt16LE(value, copy.indexOf('PK\x01\x02') + offset)
    return copy
  }
  const long = await zipOf({ 'aa/x': LOG })
  long[5000] ^= 0xff
  for (const [data, reason, member] of [
    [one.subarray(0, 60), /zip.*cut off/],
    [tar.subarray(0, 9000), /tar.*cut off/],
    [gzipSync(LOG).subarray(0, 9000), /gzip.*cut off/],
    [gzipSync(gzipSync(gzipSync('a'))), /2 times over/],
    [changed('aa/x', '../x'), /"\.\.\/x".*leads out/],
    [await tarOf({ '../x': 'a' }), /"\.\.\/x".*leads out/],
    [await tarOf({ ['a'.repeat(5000)]: 'a' }), /too long/],
    [await zipOf({}), /no files/],
    [changed('words', 'worms'), /damaged/, 'aa/x'],
    [long, /damaged/, 'aa/x'],
    [withField(8, 1), /password/, 'aa/x'],
    [withField(10, 14), /method 14/, 'aa/x'],
  ]) {
    t.match(await read(data, { member }), { view: 'summary', reason }, String(reason))
    if (!member) continue
    t.notMatch((await read(data, { member })).reason, '"member"', 'it is the archive that can be saved')
    t.match(await search(data, 'some'), { matches: 0, reason })
    await t.rejects(session.write('~/memory/', { fromAttachment: await idOf(data), member }), {
      code: 'bad_request',
      message: reason,
    })
  }
})

t.test('a folder is added as a zip, without its secrets', async (t) => {
  const folder = join(dir, 'results')
  mkdirSync(folder)
  writeFileSync(join(folder, 'a.txt'), 'fine')
  writeFileSync(join(folder, '.env'), 'KEY=made-up')
  const { id, name, leftOut } = await session.add({ path: folder })
  t.strictSame([name, leftOut], ['results.zip', ['.env (looks like a secret)']])
  t.equal((await session.read(id)).content[1].text, '4 a.txt\n')
  const secret = await session.add({ path: join(folder, '.env') })
  t.match(secret.warning, `session rm ${secret.id}`)
})
