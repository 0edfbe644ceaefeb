// The bound on expansion holds for all levels of an archive together. Sparse files stand in for what was unpacked.
import { truncate } from 'node:fs/promises'
import t from 'tap'
import { bufferBytes } from '../../dist/views/bytes.js'
import { Conversions } from '../../dist/views/cache/conversions.js'
import { FileInView } from '../../dist/views/file.js'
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
