// A disk that really fills up: a small tmpfs, in namespaces of its own.
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statfsSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { RESERVE_BYTES } from '../../dist/host/database/room.js'
import { clockedHost } from '../support/clocked.js'
import { sandbox, until } from '../support/daemon.js'
import { askAsOwner } from '../support/owner.js'
import {
  attachAndSend,
  MIB,
  needs,
  post,
  postAndSend,
  revoke,
  seededBytes,
  storeCommand,
} from '../support/store.js'
import { must, openHarness } from '../support/wire.js'
import { clockAhead } from './support.js'

const DISK_BYTES = 24 * MIB
const MOUNT = `mount -t tmpfs -o size=${DISK_BYTES} tmpfs "$0"`
const NAMESPACES = needs('unshare', '-Urm', 'sh', '-c', `${MOUNT} && nsenter --version`, tmpdir())

async function smallDisk(t) {
  const box = sandbox(t)
  const folder = join(box.dir, 'disk')
  mkdirSync(folder)
  const holder = box.launch('unshare', ['-Urm', 'sh', '-c', `${MOUNT} && echo && exec cat`, folder], {
    keepStdin: true,
  })
  await until('the disk', () => holder.stdout)
  const fromOutside = `/proc/${holder.child.pid}/root${folder}`
  const options = {
    under: ['nsenter', `--target=${holder.child.pid}`, '--user', '--mount', '--preserve-credentials'],
    env: { XMSG_DB_PATH: join(folder, 'host.db'), ...clockAhead(0) },
  }
  return {
    box,
    folder,
    list: () => readdirSync(fromOutside),
    used() {
      const { blocks, bfree, bsize } = statfsSync(fromOutside)
      return (blocks - bfree) * bsize
    },
    serve: (...flags) => box.serve(flags, options),
    store: (...args) => storeCommand(box, args, options),
    fill: () =>
      t.throws(() => writeFileSync(join(fromOutside, 'ballast'), Buffer.alloc(DISK_BYTES), { flag: 'a' }), {
        code: 'ENOSPC',
      }),
    makeRoom: () => rmSync(join(fromOutside, 'ballast')),
  }
}

t.test(
  'writes are refused, old files still read, and retries work once there is room',
  NAMESPACES,
  async (t) => {
    const disk = await smallDisk(t)
    const { box } = disk
    const daemon = await disk.serve()
    const [alice, bob] = await (await openHarness(box.sockets)).joinAll('alice', 'bob')
    const [old, large, part] = [
      seededBytes('old', 2 * MIB),
      seededBytes('large', 5 * MIB),
      seededBytes('part', 1e5),
    ]
    const oldId = await postAndSend(box, 'bob', old)
    const ref = await alice.attach('staged', 'before the disk filled')
    must(await alice.chunk('upload', 0, part))

    disk.fill()
    const writes = [
      () => alice.call('attach', { name: 'inline', data: part.toString('base64') }),
      () => alice.chunk('upload', part.length, part),
      () => alice.send('bob', [ref], { idempotency_key: 'once' }),
    ]
    t.hasStrict(await post(box, large), { status: 507, json: { error: 'storage_full' } })
    for (const answer of await Promise.all(writes.map((write) => write())))
      t.match(answer, { error: 'storage_full', detail: /disk/ })
    t.match(await askAsOwner(box, 'health'), { ok: false, problems: [/The disk .* is full/] })
    t.ok((await bob.readAll(oldId)).equals(old), 'the old file reads')
    const { attachments } = must(await bob.call('message_status', { message_id: oldId }))
    t.type(attachments[0].read_at, 'number', 'and the read is noted')
    t.hasStrict(await disk.store('verify'), { code: 0, files: 2 })
    const before = disk.list()
    t.match(await disk.store('backup', join(disk.folder, 'copy.db')), { code: 1, stderr: /storage_full/ })
    t.same(disk.list(), before, 'a failed backup leaves nothing')

    await daemon.stop('SIGKILL')
    const restarted = await disk.serve()
    t.hasStrict(await post(box, large), { status: 507 }, 'a daemon starts on the full disk')
    disk.makeRoom()
    t.hasStrict(await askAsOwner(box, 'health'), { ok: true })
    const harness = await openHarness(box.sockets)
    Object.assign(alice, await harness.join('alice', alice.reclaim))
    Object.assign(bob, await harness.join('bob', bob.reclaim))
    for (const write of writes) t.hasStrict(await write(), { status: 'ok' })
    t.hasStrict(await alice.call('attach', { upload: 'upload', name: 'f' }), {
      attachment: { size: 2 * part.length },
    })
    t.ok((await bob.readAll(await postAndSend(box, 'bob', large))).equals(large))
    t.hasStrict(await disk.store('verify'), { code: 0, files: 5 })
    t.hasStrict(await restarted.stop(), { code: 0 })
  },
)

t.test(
  'an upload that fills the disk midway leaves nothing, and smaller ones go on',
  NAMESPACES,
  async (t) => {
    const disk = await smallDisk(t)
    await disk.serve('--gc-interval=0.05', '--max-attachment-bytes=1GiB')
    t.hasStrict(await post(disk.box, seededBytes('huge', 2 * DISK_BYTES)), { status: 507 })
    await until('its space to come back', () => disk.used() < RESERVE_BYTES + MIB)
    t.hasStrict(await post(disk.box, seededBytes('small', MIB)), { status: 200 })
    t.hasStrict(await disk.store('verify'), { code: 0, files: 1 })
  },
)

t.test(
  'a store that has filled the disk by itself makes room when its files expire',
  NAMESPACES,
  async (t) => {
    const disk = await smallDisk(t)
    const daemon = await disk.serve('--gc-interval=0.05', '--idempotency-ttl=30m')
    let n = 0
    const upload = async () => (await post(disk.box, seededBytes(n++, MIB / 2))).status
    // Each sweep gives back the WAL's space, so it takes several refusals in a row to show that none is left.
    for (let refusals = 0; refusals < 20;) refusals = (await upload()) === 507 ? refusals + 1 : 0
    t.hasStrict(await disk.store('verify'), { code: 0 })

    daemon.child.kill('SIGUSR2')
    await until('the space to come back', () => disk.used() < RESERVE_BYTES + MIB)
    t.equal(await upload(), 200)
  },
)

t.test('on a disk that the store has filled, a revoked file is still overwritten', NAMESPACES, async (t) => {
  const disk = await smallDisk(t)
  await disk.serve('--gc-interval=0.05', '--max-body=8MiB')
  const [alice] = await (await openHarness(disk.box.sockets)).joinAll('alice', 'bob')
  const id = await attachAndSend(alice, 'bob', 'secret', seededBytes('secret', 6 * MIB))
  for (let n = 0, refusals = 0; refusals < 10; n++)
    refusals = (await post(disk.box, seededBytes(n, MIB))).status === 507 ? refusals + 1 : 0

  must(await revoke(alice, id))
  await until('the space to come back', () => disk.used() < DISK_BYTES - 6 * MIB)
  t.hasStrict(await disk.store('stats'), { revoked: 1, overwrite_bytes: 0 })
})

t.test('when another program keeps the disk full, revoke, ack and expiry work', NAMESPACES, async (t) => {
  const disk = await smallDisk(t)
  const daemon = await disk.serve('--gc-interval=1h', '--max-body=1MiB', '--reply-ttl=30m')
  const [alice, bob] = await (await openHarness(disk.box.sockets)).joinAll('alice', 'bob')
  const ids = []
  for (let n = 0; n < 6; n++) ids.push(await attachAndSend(alice, 'bob', 'file', seededBytes(n, MIB / 2)))

  for (const message_id of ids.slice(0, 4)) {
    disk.fill()
    t.hasStrict(await revoke(alice, message_id), { status: 'ok' })
    t.hasStrict(await bob.read(message_id), { error: 'gone' })
    disk.fill()
    t.hasStrict(await bob.call('ack', { message_id }), { status: 'ok' })
  }

  await daemon.stop()
  disk.fill()
  const restarted = await disk.serve('--gc-interval=0.05')
  disk.fill()
  restarted.child.kill('SIGUSR2')
  await until('the files to expire', async () => (await disk.store('stats')).attachments === 0)
  t.hasStrict(await disk.store('verify'), { code: 0 })
})

t.test("one agent's replies can't fill the disk", NAMESPACES, async (t) => {
  const disk = await smallDisk(t)
  await disk.serve()
  const [alice, bob] = await (await openHarness(disk.box.sockets)).joinAll('alice', 'bob')
  const { message_id } = must(await alice.send('bob'))
  const text = 'x'.repeat(60_000)
  let answer
  do answer = await bob.reply(message_id, [], { text })
  while (answer.status === 'ok')
  t.match(answer, { error: 'storage_full', detail: /its quota is half of what the disk has free/ })
  t.ok(await attachAndSend(alice, 'bob', 'file', seededBytes('more', 100_000)), 'others go on')
})

t.test('a reserve that a copy has left as one hole is written again', async (t) => {
  const box = sandbox(t)
  const reserve = `${box.dbPath}.reserve`
  mkdirSync(box.stateDir, { recursive: true, mode: 0o700 })
  writeFileSync(reserve, '')
  truncateSync(reserve, RESERVE_BYTES)
  await clockedHost(t, {}, box)
  t.notOk(readFileSync(reserve).includes(Buffer.alloc(512)))
})
