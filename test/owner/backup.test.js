import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { pack } from 'tar-stream'
import { Archive } from '../../dist/cli/backup/archive.js'
import { backUpAll } from '../../dist/cli/backup/back-up.js'
import { connect } from '../../dist/client/index.js'
import { openSession } from '../../dist/session/index.js'
import { startAltered } from '../support/altered-daemon.js'
import { clockedHost } from '../support/clocked.js'
import { commands } from '../support/commands.js'
import { sandbox, until } from '../support/daemon.js'
import { askAsOwner, filesHolding, owner, ownerSecret, pair, snapshotOf } from '../support/owner.js'
import { drain, identity, peerFlags } from '../support/peers.js'
import { MIB, needs, post, seededBytes } from '../support/store.js'
import { bearer, http, must, openHarness } from '../support/wire.js'

const [box, laptop] = [sandbox(t), sandbox(t)]
const { sockets, stateDir } = box
const { write, read } = commands(box)
const settings = write('.config/xmsg-attachments/env', 'XMSG_MAX_ATTACHMENT_BYTES=9MiB\n')
chmodSync(join(box.dir, settings), 0o600)
let [daemon, laptopDaemon] = await Promise.all([box.serve(), laptop.serve()])
await pair(box, laptop)
const file = join(box.dir, 'all.backup')
const report = seededBytes('report', 2 * MIB)

async function as(label, work) {
  const client = await connect({ as: label, sockets, stateDir })
  return work(client).finally(() => client.close())
}

const address = await as('bob', async (bob) => bob.identity.address)
const { token } = await as('bob', (bob) => bob.createToken())
const { message_id } = await as('alice', async (alice) =>
  alice.send({
    to: 'bob',
    text: 'the report',
    attachments: [await alice.attach({ name: 'report', data: report })],
  }),
)
const carol = await (await openHarness(laptop.sockets)).join('carol')
await laptopDaemon.stop()
await as('alice', (alice) => alice.send({ to: 'carol@laptop', text: 'held for you' }))
const session = await openSession({ sessionId: 'chat', stateDir })
const kept = await session.add({ name: 'kept.txt', data: Buffer.from('of the session') })
write('state/xmsg-attachments/memory/project/Cargo.lock', 'of memory')
write('private.txt', 'where a link leads')
symlinkSync(join(box.dir, 'private.txt'), join(stateDir, 'memory', 'link'))

t.test('a backup under load brings every agent back after the loss of both folders', async (t) => {
  const [{ code: invitation }] = await owner(box, [
    'peer',
    'invite',
    '--listen',
    '127.0.0.1:0',
    '--name',
    'other',
  ])
  let isBusy = true
  const load = (async () => {
    for (let n = 0; isBusy; n++) await post(box, seededBytes(n % 3, MIB / 4))
  })()
  const [made] = await owner(box, ['backup', 'all.backup'])
  isBusy = false
  await load
  t.hasStrict(made, { path: file, bytes: statSync(file).size, warnings: [] })
  t.equal(statSync(file).mode & 0o777, 0o600)
  t.notOk(readFileSync(file).includes('where a link leads'), 'a link in memory is not followed')
  t.notOk(readFileSync(file).includes(ownerSecret(box)), "nor is the owner's secret kept")

  const refusal = { code: 1, stderr: /conflict: a daemon is running/ }
  const otherSockets = { env: { XMSG_AGENT_SOCK: join(box.dir, 'none.sock') } }
  t.match(await box.run(['restore', file], otherSockets), refusal, 'its lock gives a daemon away')
  for (const folder of [stateDir, join(box.dir, '.config')]) rmSync(folder, { recursive: true })
  t.match(await box.run(['restore', file]), refusal, 'and so does its answer, once its folder is deleted')
  await daemon.stop('SIGKILL')
  const [restored] = await owner(box, ['restore', file, '--keep-tokens'])
  t.match(restored, {
    peers: [{ name: 'laptop', held: 1 }],
    tokens: { kept: 1 },
    warnings: [/revoked or purged later/, /Tokens that were revoked later work again/],
  })
  t.strictSame(restored.set_aside, [])
  t.hasStrict(
    await owner(box, ['token', 'ls', '--all']),
    [{ tokens: [{ label: 'bob' }] }],
    'without a daemon',
  )

  ;[daemon, laptopDaemon] = await Promise.all([box.serve(), laptop.serve()])
  await as('bob', async (bob) => {
    t.equal(bob.identity.address, address)
    t.equal((await bob.limits()).max_attachment_bytes, 9 * MIB)
    t.ok((await buffer((await bob.download({ messageId: message_id, index: 0 })).body)).equals(report))
  })
  t.hasStrict((await http(sockets.http, 'GET', '/v1/inbox', bearer(token))).json, { text: 'the report' })
  t.strictSame(await session.list(), [kept])
  t.equal(read('state/xmsg-attachments/memory/project/Cargo.lock', 'utf8'), 'of memory')
  t.equal(readlinkSync(join(stateDir, 'memory', 'link')), join(box.dir, 'private.txt'))

  const harness = await openHarness(laptop.sockets)
  await harness.join('carol', carol.reclaim)
  t.hasStrict(await until('the held mail', async () => (await drain({ harness }))[0]), {
    text: 'held for you',
  })
  const other = sandbox(t)
  await other.serve()
  t.hasStrict(
    await other.run(['peer', 'join', invitation, '--name', 'server']),
    { code: 1 },
    'the invitation has ended',
  )
})

t.test('the owner lists and ends a token whose identity file is lost', async (t) => {
  rmSync(join(stateDir, 'xmsg-identities'), { recursive: true })
  const [{ tokens }] = await owner(box, ['token', 'ls', '--all'])
  t.hasStrict(tokens, [{ label: 'bob', address }])
  await owner(box, ['token', 'revoke', tokens[0].id])
  t.equal((await http(sockets.http, 'GET', '/v1/self', bearer(token))).status, 401)
  await Promise.all([daemon.stop(), laptopDaemon.stop()])
})

/** A tar with the right checksum after it. */
async function crafted(header, ...entries) {
  const tar = pack()
  const usual = {
    format: 1,
    release: '0.1.0',
    created_at: 1,
    schemas: {},
    database: box.dbPath,
    named_by_settings: false,
    outside: {},
  }
  tar.entry({ name: 'xmsg-attachments-backup.json' }, JSON.stringify({ ...usual, ...header }))
  for (const { bytes = 'bytes', ...entry } of entries) tar.entry(entry, entry.type ? undefined : bytes)
  tar.finalize()
  const bytes = await buffer(tar)
  return Buffer.concat([bytes, Buffer.from(`${createHash('sha256').update(bytes).digest('hex')}\n`)])
}

t.test(
  'a backup that is cut off, damaged, later or not ours is refused, and nothing is changed',
  async (t) => {
    const whole = readFileSync(file)
    const flipped = (at) =>
      Buffer.from(whole).fill(
        whole.at(at) ^ 1,
        (at + whole.length) % whole.length,
        ((at + whole.length) % whole.length) + 1,
      )
    const database = { name: 'database' }
    const bad = join(box.dir, 'bad.backup')
    for (const [what, bytes, detail] of [
      ['empty', '', /not a file of/],
      ['a database alone', readFileSync(box.dbPath), /database alone/],
      ['its first 40 bytes', whole.subarray(0, 40), /cut off/],
      ['half', whole.subarray(0, whole.length / 2), /cut off/],
      ['all but a byte', whole.subarray(0, -1), /cut off/],
      ['a byte more', Buffer.concat([whole, Buffer.from('x')]), /does not end in its checksum/],
      ["a bit of the tar's padding", flipped(-100), /does not match/],
      ['a later release', await crafted({ release: '10.0.0' }, database), /later release/],
      ['a later format', await crafted({ format: 2 }, database), /later release/],
      ['later tables', await crafted({ schemas: { att: 99 } }, database), /later release/],
      ['a header with a wrong field', await crafted({ outside: 1 }, database), /header that is not ours/],
      [
        'a huge header',
        await crafted({ database: `/${'x'.repeat(MIB)}` }, database),
        /header that is not ours/,
      ],
      [
        'a symlink in the place of a whole folder',
        await crafted({}, database, { name: 'state/memory', type: 'symlink', linkname: 'elsewhere' }),
        /has the entry/,
      ],
      ['no database', await crafted({}), /no database/],
      ['a path that climbs', await crafted({}, database, { name: 'state/../../x' }), /has the entry/],
      ['an absolute path', await crafted({}, database, { name: '/x' }), /has the entry/],
      [
        'a hard link',
        await crafted({}, database, { name: 'state/memory/x', type: 'link', linkname: 'database' }),
        /has the entry/,
      ],
    ]) {
      writeFileSync(bad, bytes)
      await t.rejects(Archive.open(bad, '0.2.0'), { detail }, what)
    }

    mkdirSync(join(box.dir, 'elsewhere'))
    const link = { name: 'state/memory/out', type: 'symlink', linkname: join(box.dir, 'elsewhere') }
    const before = snapshotOf(stateDir)
    for (const [bytes, stderr] of [
      [flipped(whole.length >> 1), /integrity: .*does not match/],
      [
        await crafted({}, database, link, { name: 'state/memory/out/x' }),
        /bad_request: .*not a backup that can be restored/,
      ],
      [
        await crafted({ database: join(box.dir, 'elsewhere/db'), named_by_settings: true }, database),
        /give --db-path/,
      ],
      [await crafted({ database: `${stateDir}/..`, named_by_settings: true }, database), /give --db-path/],
    ]) {
      writeFileSync(bad, bytes)
      t.match(await box.run(['restore', bad]), { code: 1, stderr })
    }
    t.match(await box.run(['restore', file, '--db-path', 'elsewhere']), { code: 1, stderr: /is a folder/ })
    t.strictSame(snapshotOf(stateDir), before)
    t.strictSame(readdirSync(join(box.dir, 'elsewhere')), [])
    t.notOk(existsSync(join(stateDir, '.xmsg-restoring')))
  },
)

t.test(
  'after a restore that was killed, serve refuses until it is run again',
  needs('strace', '-o', '/dev/null', 'true'),
  async (t) => {
    write('state/xmsg-attachments/memory/newer.txt', 'written after the backup')
    const renames = '?rename,?renameat,renameat2'
    const under = [
      'strace',
      '-o',
      '/dev/null',
      '-e',
      `trace=${renames}`,
      '-e',
      `inject=${renames}:signal=KILL:when=3`,
    ]
    t.not((await box.run(['restore', file], { under })).code, 0)
    for (const args of [
      ['serve', '--on-demand', '--idle-timeout=0.1'],
      ['backup', 'half.backup'],
    ])
      t.match(await box.run(args), { code: 1, stderr: /restore.* again/ }, args[0])

    t.match(await owner(box, ['restore', file]), [
      { tokens: { kept: 0, ended: 1 }, warnings: { 1: /Tokens ended: 1/ } },
    ])
    const [setAside] = filesHolding(stateDir, 'written after the backup')
    t.match(setAside, /\/xmsg-replaced-[^/]+\/memory\/newer.txt$/, 'what it replaced is kept')
    await box.serve()
    t.equal(await as('bob', async (bob) => bob.identity.address), address)
    t.strictSame(must(await askAsOwner(box, 'list_all_tokens')).tokens, [])

    const alice = await (await openHarness(sockets)).join('attacher')
    for (const path of [setAside, file])
      t.match(await alice.call('attach', { name: 'x', path }), { error: 'denied', detail: /protected/ })
  },
)

t.test(
  'beside a daemon that has no owner, a backup finds its database and key, and warns of the rest',
  async (t) => {
    const box = sandbox(t)
    const database = join(box.dir, 'other.db')
    const daemon = await box.serve([...peerFlags(box, await identity(), {}), '--db-path', database])
    rmSync(join(box.stateDir, 'owner.secret'))
    t.match(await owner(box, ['backup', 'all']), [{ warnings: [/--fed-cert and --peers-file/] }])
    const archive = await Archive.open(join(box.dir, 'all'), '99.0.0')
    t.teardown(() => archive.close())
    t.equal(archive.header.database, database)
    t.strictSame(Object.keys(archive.header.outside), ['fed_key'])

    await daemon.stop()
    rmSync(join(box.dir, 'fed-key'))
    t.match(await owner(box, ['restore', 'all', '--db-path', database]), [
      { warnings: { 1: /file of --fed-key is missing/, 2: /Start the daemon with --db-path/ } },
    ])
  },
)

t.test('a backup warns of a daemon that tells nothing, and of each file that it leaves out', async (t) => {
  const box = sandbox(t)
  const daemon = await startAltered(box, 'baseline-daemon.js')
  const memory = join(box.stateDir, 'memory')
  mkdirSync(memory, { recursive: true })
  writeFileSync(join(memory, 'backup'), await crafted({}))
  writeFileSync(Buffer.from(`${memory}/caf\xe9`, 'latin1'), '')
  execFileSync('mkfifo', [join(memory, 'pipe')])
  const [made, health] = await Promise.all([box.run(['backup', 'all']), box.run(['health'])])
  t.match(made.stderr.split('\n'), [
    /daemon may not be serving .*host.db/,
    /backup is left out, since it is another backup/,
    /its name is not UTF-8/,
    /pipe is left out, since it is not a regular file/,
  ])
  t.match(health, { code: 1, stderr: /lacks the action health/ })

  await daemon.stop()
  const database = { name: 'database', bytes: readFileSync(box.dbPath) }
  writeFileSync(join(box.dir, 'bad'), await crafted({}, database, { name: 'state/owner.secret' }))
  await owner(box, ['restore', 'bad'])
  t.not(ownerSecret(box), 'bytes', "no backup sets the owner's secret")
})

t.test('a file that shrinks as it is read ends a backup, and a restore', async (t) => {
  const box = sandbox(t)
  await (await clockedHost(t, {}, box)).host.stop()
  t.intercept(process, 'env', { value: box.env })
  const path = join(box.dir, 'all')
  await backUpAll(path, '0.2.0')
  const archive = await Archive.open(path, '0.2.0')
  t.teardown(() => archive.close())
  truncateSync(path, 0)
  await t.rejects(archive.entries().next(), { detail: /cut off while it was being read/ })

  const handle = await open(path)
  t.teardown(() => handle.close())
  const { stat } = handle
  t.capture(Object.getPrototypeOf(handle), 'stat', async function () {
    const stats = await stat.call(this)
    return Object.assign(stats, { size: stats.size + 1 })
  })
  await t.rejects(backUpAll(`${path}.2`, '0.2.0'), { detail: /shrank/ })
  t.notOk(existsSync(`${path}.2`))
})
