// The bound on expansion holds for all levels of an archive together. Sparse files stand in for what was unpacked.
import { truncate } from 'node:fs/promises'
import { devNull } from 'node:os'
import t from 'tap'
import { bufferBytes } from '../../dist/views/bytes.js'
import { Conversions } from '../../dist/views/cache/conversions.js'
import { FileInView } from '../../dist/views/file.js'
import { Writer } from '../../dist/views/formats/rendered/writer.js'
import { TextFile } from '../../dist/views/text/text-file.js'
import { zipOf } from '../support/documents.js'
import { sandbox } from '../support/daemon.js'
import { sha256 } from '../support/session.js'

const MIB = 2 ** 20
const conversions = new Conversions(sandbox(t).dir, 'chat')

function fileOf(t) {
  const lease = conversions.lease(sha256(t.name), new AbortController().signal)
  t.teardown(() => conversions.release(lease))
  return new FileInView('file', bufferBytes(Buffer.alloc(0)), { lease, expandedBytes: 0 })
}
const expand = async (file, name, size) =>
  (await file.expand(name, name, (path) => truncate(path, size))).file

t.test('a member has the room that the files around it leave', async (t) => {
  const outer = await expand(fileOf(t), 'outer', 1021 * MIB)
  const zip = await zipOf({ fits: Buffer.alloc(2 * MIB), 'too large': Buffer.alloc(4 * MIB) })
  const members = await (await outer.inner('zip', 'zip', bufferBytes(zip)).open()).members()
  await t.rejects(members.open(members.byPath.get('too large')), {
    message: 'It expands to more than 1 GiB, the limit.',
  })
  t.equal((await members.open(members.byPath.get('fits'))).size, 2 * MIB)
})

t.test('one call unpacks 1 GiB from all inner files together', async (t) => {
  const file = fileOf(t)
  const inner = (name, bytes = Buffer.alloc(0)) => file.inner(name, name, bufferBytes(bytes))
  const pastLimit = { name: 'Unreadable', message: /limit for one call/ }
  await expand(inner('a.gz'), 'a', 1022 * MIB)

  const sizes = { large: 3 * MIB, 'small 1': MIB, 'small 2': MIB, 'small 3': MIB }
  const zip = await zipOf(
    Object.fromEntries(Object.entries(sizes).map(([name, size]) => [name, Buffer.alloc(size)])),
  )
  const members = await (await inner('zip', zip).open()).members()
  const open = (name) => members.open(members.byPath.get(name))
  await t.rejects(open('large'), pastLimit)
  for (const name of ['small 1', 'small 2']) t.equal((await open(name)).size, MIB, 'what still fits is read')
  await t.rejects(open('small 3'), pastLimit)

  await t.rejects(expand(inner('b.gz'), 'b', 1), pastLimit)
  await t.rejects(
    inner('c.gz').expand('c', 'c', () => t.fail('it is unpacked')),
    pastLimit,
  )
  t.equal(
    (await expand(file, 'own', 2 * MIB)).size,
    2 * MIB,
    "the outermost file's own members are still read",
  )
})

t.test('a file of over 1 GiB is not copied for its parser', async (t) => {
  const claiming = (text) =>
    fileOf(t).inner('large', 'large', { ...bufferBytes(Buffer.from(text)), size: 1024 * MIB + 1 })
  const tooLarge = { name: 'Unreadable', message: /larger than 1 GiB/ }
  await t.rejects(claiming('%PDF-').localPath(), tooLarge)
  await t.rejects(async () => (await claiming('SQLite format 3\0').open()).database(), tooLarge)
})

t.test("a document's text ends at 1 GiB", async (t) => {
  const writing = TextFile.write(devNull, (text) => {
    const lengths = t.capture(Buffer, 'byteLength', () => 512 * MIB)
    try {
      for (const line of ['one', 'two', 'three']) text.add(line)
    } finally {
      lengths.restore()
    }
  })
  await t.rejects(writing, { name: 'Unreadable', message: /text expands to more than 1 GiB/ })
})

t.test('a rendered file has at most 10,000 headings and 100,000 members', async (t) => {
  const [titled, full] = [new Writer(), new Writer()]
  for (let n = 0; n <= 10_000; n++) titled.heading('a', 1)
  t.equal(titled.save(devNull, []).headings.length, 10_000)
  const empty = Buffer.alloc(0)
  for (let n = 0; n < 100_000; n++) full.members.set(`${n}.txt`, empty)
  t.throws(() => full.member('more.txt', 'text/plain', empty), /more than 100,000 members/)
})
