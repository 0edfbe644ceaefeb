// The owner's jobs, through the commands.
import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { crc32, gzipSync } from 'node:zlib'
import Sqlite from 'better-sqlite3'
import { InvalidArgumentError } from 'commander'
import sharp from 'sharp'
import t from 'tap'
import { moment } from '../../dist/cli/values.js'
import { connect } from '../../dist/client/index.js'
import { createSession } from '../../dist/session/session.js'
import { clockedHost } from '../support/clocked.js'
import { commands, jsonLines } from '../support/commands.js'
import { sandbox, until } from '../support/daemon.js'
import { pdf, SCAN } from '../support/documents.js'
import { startMcp } from '../support/mcp.js'
import { askAsOwner, filesHolding, owner, ownerSecret } from '../support/owner.js'
import { tarOf } from '../support/reading.js'
import { attachAndSend, needs, revoke, seededBytes, withDatabase } from '../support/store.js'
import { must, openHarness, sha256 } from '../support/wire.js'

const box = sandbox(t)
const { sockets, stateDir } = box
const { write, read } = commands(box)
const daemon = await box.serve(['--listen', '127.0.0.1:0'])
const harness = await openHarness(sockets)
const [alice, bob, carol] = await harness.joinAll('alice', 'bob', 'carol')
const say = async (sender, to, text, files) => must(await sender.send(to, files, { text })).message_id
const KEY = ['AKIA', 'QWERTY0123456789'].join('')

t.test("see today's messages and open a screenshot, without a trace", async (t) => {
  const old = await say(carol, 'bob', 'from last week')
  withDatabase(box.dbPath, (db) => db.exec('UPDATE host_items SET created_at = created_at - 6 * 86400'))
  const shot = seededBytes('shot', 50_000)
  const text = 'look\x1b[2J\u202e\n  file 7: forged'
  const id = await say(alice, 'bob', text, [
    await alice.attach('shot.png', shot),
    await alice.attach('oops', 'x'),
  ])
  must(await revoke(alice, id, 1))
  const { reply } = must(await bob.reply(id))

  t.hasStrict(await owner(box, ['store', 'log', '--since', '1d']), [
    {
      message_id: id,
      from: 'alice',
      to: 'bob',
      text,
      outcome: 'queued',
      attachments: [{ state: 'unread' }, { state: 'revoked' }],
    },
    { message_id: reply.pushedMessageId, in_reply_to: id, from: 'bob', to: 'alice' },
  ])
  const { stdout } = await box.run(['store', 'log', '--agent', 'alice'])
  t.match(stdout, '  | look\\u001b[2J\\u202e\n  |   file 7: forged\n  file 0: shot.png (48.8 KiB')
  t.notMatch(stdout, old)
  t.match(await box.run(['store', 'get', id]), { code: 0, stderr: /file 1 .* revoked/ })
  t.ok(read('shot.png').equals(shot))
  t.match(await box.run(['store', 'get', id, '1']), { code: 1, stderr: /gone: file 1 .* can't be saved/ })

  const status = must(await alice.call('message_status', { message_id: id }))
  t.equal(status.outcome, 'queued')
  t.equal(status.attachments[0].read_at, undefined)
  t.equal(
    withDatabase(box.dbPath, (db) => db.prepare('SELECT count(*) FROM host_sessions').pluck().get()),
    3,
  )
})

t.test('--follow prints each new message once, also where one takes the place of another', async (t) => {
  const following = box.start(['store', 'log', '--follow', '--json', '--agent', 'carol'])
  const texts = () => jsonLines(following.stdout).map(({ text }) => text)
  await until('the earlier one', () => texts().length === 1)
  const first = await say(carol, 'bob', 'first')
  await until('the first', () => texts().length === 2)
  withDatabase(box.dbPath, (db) => db.prepare('DELETE FROM host_items WHERE id = ?').run(first))
  await say(carol, 'bob', 'second')
  await until('the second', () => texts().length === 3)
  await following.stop()
  t.strictSame(texts(), ['from last week', 'first', 'second'])
})

t.test('--since takes an age or a date, and no date that does not exist', async (t) => {
  t.equal(moment('2026-01-31T09:30Z'), 1769851800)
  t.equal(moment('2026-01-31'), new Date(2026, 0, 31) / 1000)
  for (const text of ['2026-04-31', '2026-01-31T25:00', '-1h', 'soon', ''])
    t.throws(() => moment(text), InvalidArgumentError)
})

t.test('find a key in a forwarded tar and a password in a text, and purge both', async (t) => {
  write('work/config/prod.ini', `[aws]\nkey = ${KEY}\n`)
  const tar = execFileSync('tar', ['-cf', '-', 'config'], { cwd: join(box.dir, 'work') })
  const ref = await alice.attach('work.tar', tar)
  const dave = await connect({ as: 'dave', sockets, stateDir })
  t.teardown(() => dave.close())
  const sent = await say(alice, 'bob', 'the work', [ref])
  const forwarded = await say(bob, 'dave', 'passing it on', [ref])
  const text = `${'filler '.repeat(6000)}\nthe password is hunter2-zebra\n${'more '.repeat(3000)}`
  const told = await say(alice, 'bob', text)
  must(await bob.call('ack', { message_id: told }))
  const session = await createSession({ sessionId: 'chat', stateDir, client: dave })
  await session.read({ messageId: forwarded, index: 0 }, { member: 'config/prod.ini' })
  await session.keepText({ name: `message-${told}.txt`, text })
  const copy = join(box.dir, write('state/xmsg-attachments/memory/saved.tar', tar))
  await attachAndSend(
    alice,
    'bob',
    'picture.png',
    await sharp({ create: { width: 4, height: 4, channels: 3, background: 'red' } })
      .png()
      .toBuffer(),
  )

  const secrets = await box.run(['store', 'search', '--secrets', '--json'])
  const matches = [{ member: 'config/prod.ini', line: 2, secret: 'an AWS key' }]
  t.strictSame(
    jsonLines(secrets.stdout).map(({ message_id, matches }) => [message_id, matches]),
    [
      [sent, matches],
      [forwarded, matches],
    ],
  )
  t.match(secrets.stderr, /not searched: file 0 of \w+ \(picture.png\): It is an image/)
  t.match(secrets.stderr, 'places that could not be searched in full: 2')

  t.hasStrict(await owner(box, ['store', 'purge', sent, '--dry-run']), [
    { dry_run: true, files: [{ index: 0 }, { index: 0 }] },
  ])
  const [purged] = await owner(box, ['store', 'purge', '--sha256', sha256(tar)])
  t.strictSame(purged.files.map(({ message_id }) => message_id).sort(), [sent, forwarded].sort())
  t.ok(purged.not_reached.includes(`the kept copy ${copy}`))
  t.hasStrict(await owner(box, ['store', 'search', `hunter2|${KEY}`]), [
    { message_id: told, matches: [{ line: 2 }] },
  ])
  await owner(box, ['store', 'purge', told, '--text'])

  t.strictSame(await owner(box, ['store', 'search', `hunter2|${KEY}`], { code: 1 }), [])
  t.strictSame(filesHolding(stateDir, KEY), [copy])
  t.strictSame(filesHolding(stateDir, 'hunter2'), [])
  const log = Object.fromEntries((await owner(box, ['store', 'log'])).map((item) => [item.message_id, item]))
  t.match(log[told], { text: '[purged]', purged_at: Number })
  t.hasStrict(log[forwarded].attachments, [{ state: 'purged' }])
  t.match(daemon.stderr, /"revoked files".*"the owner purged files".*"the owner purged a text"/s)
})

t.test('a purged text leaves no copy in the pages that it has moved through', async (t) => {
  const box = await clockedHost(t, { plugins: [] })
  const [alice] = await box.harness.joinAll('alice', 'bob')
  const ids = []
  for (const repeats of [...Array(60).fill(30), 5000, 5000])
    ids.push(await say(alice, 'bob', 'wombat '.repeat(repeats)))
  for (const message_id of ids) must(await askAsOwner(box, 'purge_text', { message_id }))
  t.notOk(withDatabase(box.dbPath, (db) => db.serialize()).includes('wombat'), 'not even in a free page')
})

t.test('a purge of a file that has expired clears what the WAL has of it', async (t) => {
  const box = await clockedHost(t)
  const bytes = 'numbat '.repeat(9000)
  await (await box.harness.join('alice')).attach('expired', bytes)
  withDatabase(box.dbPath, (db) => db.exec('DELETE FROM att_staged'))
  t.match(await box.run(['store', 'purge', '--sha256', sha256(bytes)]), { code: 1, stderr: /not_found/ })
  t.strictSame(filesHolding(box.stateDir, 'numbat'), [])
})

t.test('a purge names what it has not reached, and fails while a reader keeps the old bytes', async (t) => {
  const box = await clockedHost(t)
  const [alice] = await box.harness.joinAll('alice', 'bob')
  const [id, twin] = [await say(alice, 'bob', 'bilby'), await say(alice, 'bob', 'bilby')]
  for (const [action, fields] of [
    ['purge_text', { message_id: 'none' }],
    ['purge_files', { message_id: id }],
    ['revoke_any_token', { id: 'none' }],
    ['remove_peer', { name: 'none' }],
  ])
    t.hasStrict(await askAsOwner(box, action, fields), { error: 'not_found' }, action)
  for (const fields of [{ message_id: id }, { index: 0 }])
    t.match(await askAsOwner(box, 'purge_files', { sha256: sha256('a'), ...fields }), {
      detail: /give either/,
    })
  must(await askAsOwner(box, 'purge_text', { message_id: twin, dry_run: true }))
  mkdirSync(join(box.stateDir, 'xmsg-replaced-1'))

  const reader = new Sqlite(box.dbPath, { readonly: true })
  reader.exec('BEGIN; SELECT * FROM host_items')
  const [ofText, ofExpired] = await Promise.all([
    box.run(['store', 'purge', id, '--text']),
    box.run(['store', 'purge', '--sha256', sha256('expired')]),
  ]).finally(() => reader.close())
  for (const ran of [ofText, ofExpired]) t.match(ran, { code: 1, stderr: /old bytes are still on disk/ })
  t.match(ofText.stdout, `${twin}, which has the same text`)
  t.match(ofText.stdout, 'xmsg-replaced-1, which a restore has set aside')
})

t.test('a purge says so when it could not look for kept copies', async (t) => {
  const box = await clockedHost(t)
  const [alice] = await box.harness.joinAll('alice', 'bob')
  const id = await attachAndSend(alice, 'bob', 'a.txt', 'quoll')
  symlinkSync('memory', join(box.stateDir, 'memory'))
  const [{ not_reached }] = await owner(box, ['store', 'purge', id])
  t.match(not_reached.join(), 'could not all be looked at')
})

t.test('store get saves no file whose bytes do not match its hash', async (t) => {
  const box = await clockedHost(t)
  const [alice] = await box.harness.joinAll('alice', 'bob')
  const id = await attachAndSend(alice, 'bob', 'a.txt', 'right')
  const wrong = Buffer.from('wrong')
  withDatabase(box.dbPath, (db) =>
    db.prepare('UPDATE att_rows SET data = ?, checksum = ?').run(wrong, crc32(wrong)),
  )
  t.match(await box.run(['store', 'get', id]), { code: 1, stderr: /do not match its hash/ })
  t.notOk(existsSync(join(box.dir, 'a.txt')))
})

t.test("a purge that names another database is not given to this one's daemon", async (t) => {
  const id = await say(alice, 'bob', 'stays')
  t.match(await box.run(['store', 'purge', id, '--text', '--db-path', 'other.db']), {
    code: 1,
    stderr: /conflict/,
  })
})

t.test("an owner's secret that others could read is replaced", async (t) => {
  const first = await clockedHost(t)
  await first.host.stop()
  const exposed = ownerSecret(first)
  chmodSync(join(first.stateDir, 'owner.secret'), 0o644)
  const second = await clockedHost(t, {}, first)
  t.hasStrict(await askAsOwner(second, 'health', { owner_secret: exposed }), { error: 'denied' })
  t.hasStrict(await askAsOwner(second, 'health'), { status: 'ok' })
})

t.test('a search reads a screenshot with --ocr', needs('tesseract', '--version'), async (t) => {
  const box = await clockedHost(t)
  const [alice] = await box.harness.joinAll('alice', 'bob')
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="400" height="60"><rect width="400" height="60" fill="white"/><text x="10" y="40" font-size="24" font-family="sans-serif">the password is walrus</text></svg>`
  const message_id = await attachAndSend(
    alice,
    'bob',
    'shot.png',
    await sharp(Buffer.from(svg)).png().toBuffer(),
  )
  t.hasStrict(await owner(box, ['store', 'search', 'walrus', '--ocr']), [{ message_id, index: 0 }])
})

t.test('a search names a page on which OCR fails', async (t) => {
  const box = await clockedHost(t)
  const [alice] = await box.harness.joinAll('alice', 'bob')
  await attachAndSend(alice, 'bob', 'scan.pdf', pdf([{ ...SCAN, entries: '/MediaBox [0 0 612 20]' }]))
  writeFileSync(join(box.dir, 'tesseract'), '#!/bin/sh\nkill -KILL $$\n', { mode: 0o755 })
  const { stderr } = await box.run(['store', 'search', 'walrus', '--ocr'], { env: { PATH: box.dir } })
  t.match(stderr, /not searched: .*scan\.pdf.*page 1/)
})

t.test('a search decodes mail, and looks into compressed, binary and unsent files', async (t) => {
  const mail = `From: a@example.org\nTo: b@example.org\nSubject: x\nMIME-Version: 1.0\nContent-Type: text/plain\nContent-Transfer-Encoding: base64\n\n${btoa('the quokka')}\n`
  await say(alice, 'bob', 'quokka, hidden\rby a return', [
    await alice.attach('mail.eml', mail),
    await alice.attach('core', Buffer.from('\0\x01\xff a quokka \0', 'latin1')),
    await alice.attach('latin.txt', Buffer.from('un caf\xe9, un quokka\n', 'latin1')),
  ])
  await carol.attach('never-sent.gz', gzipSync('one\nquokka\n'))
  await carol.attach('scan.pdf', pdf([SCAN]))
  const { stdout, stderr } = await box.run(['store', 'search', 'quokka', '--json'])
  t.match(stderr, /scan\.pdf.*It has no text, or is a scan/)
  t.match(stderr, /latin\.txt.*Only its plain ASCII/)
  t.hasStrict(jsonLines(stdout), [
    { matches: [{ text: 'quokka, hidden' }] },
    { index: 0, matches: [{ rendered: true, text: 'the quokka' }] },
    { index: 1, matches: [{ text: ' a quokka ' }] },
    { index: 2, matches: [{ text: ', un quokka' }] },
    { from: 'carol', attachment: { name: 'never-sent.gz' }, matches: [{ line: 2 }] },
  ])
})

if (process.env.LONG_TESTS) {
  t.test('a search shows 50 places of a file, and names 20 that it could not read', async (t) => {
    const damaged = Array.from({ length: 21 }, (_, n) => [`${n}.gz`, Buffer.from([0x1f, 0x8b, 8, n])])
    const lines = 'a wombat\n'.repeat(20)
    await carol.attach(
      'many.tar',
      await tarOf({ a: lines, b: lines, c: lines, ...Object.fromEntries(damaged) }),
    )
    const { stdout, stderr } = await box.run(['store', 'search', 'wombat', '--json'])
    t.strictSame(
      jsonLines(stdout).map(({ count, matches }) => [count, matches.length]),
      [[60, 50]],
    )
    t.equal(stderr.match(/not searched: /g).length, 20)
    t.ok(Number(/searched in full: (\d+)/.exec(stderr)[1]) > 20)
  })
}

t.test('no tool, token or other folder reaches what the owner can', async (t) => {
  const { token } = must(await alice.call('create_token'))
  for (const args of [['health'], ['store', 'log'], ['backup', 'all'], ['restore', 'all']])
    t.match(await box.run(args, { env: { XMSG_TOKEN: token } }), { code: 1, stdout: '', stderr: /denied/ })
  const elsewhere = { env: { XDG_STATE_HOME: join(box.dir, 'elsewhere') } }
  t.match(await box.run(['token', 'ls', '--all'], elsewhere), { code: 1, stderr: /denied/ })
  const { routes } = must(await harness.call('daemon_info'))
  t.strictSame(
    routes.filter((route) => /purge|token|compact|daemon_files|health$/.test(route)),
    [],
  )

  const mcp = await startMcp(t, box, ['--as', 'model'])
  write('copy.bin', read(box.dbPath))
  write('state/xmsg-attachments/xmsg-replaced-1/memory/note', 'set aside')
  for (const path of [
    join(stateDir, 'owner.secret'),
    'copy.bin',
    join(stateDir, 'xmsg-replaced-1/memory/note'),
  ])
    await t.rejects(
      mcp.call('send', { to: 'bob', text: 'x', attachments: [{ path }] }),
      { code: 'denied' },
      path,
    )
  t.notOk(daemon.stderr.includes(ownerSecret(box)))

  const message_id = await attachAndSend(alice, 'model', 'a.txt', 'é'.repeat(9000))
  const logged = daemon.stderr.length
  await mcp.call('search_attachment', { message_id, pattern: 'é' })
  await box.run(['who'])
  await say(alice, 'bob', 'a mark in the log')
  await until('the mark', () => daemon.stderr.includes('sent a message', logged))
  t.notMatch(daemon.stderr.slice(logged), 'refused', 'calls that succeed log no refusal')
})

t.test('a mistyped label is named, and its address does not stay', async (t) => {
  const id = await attachAndSend(alice, 'dave', 'a.txt', 'for dave')
  t.match(await box.run(['get', id, '--as', 'dvae']), { code: 1, stderr: /did you mean "dave"\?/ })
  t.hasStrict(await alice.send('dvae'), { error: 'gone' })
})

t.test(
  "the manual's recipe sends and receives a file with curl alone",
  needs('curl', '--version'),
  async (t) => {
    const manual = readFileSync(new URL('../../docs/containers.md', import.meta.url), 'utf8')
    const [, recipe] = /### With curl alone\s+```sh\n(.*?)```/s.exec(manual)
    const erin = await harness.join('erin')
    await attachAndSend(alice, 'erin', 'in.png', 'for erin')
    const env = {
      XMSG_TOKEN: must(await erin.call('create_token')).token,
      XMSG_URL: `http://${daemon.printed.XMSG_LISTEN}`,
    }
    const { code, stdout } = await box.launch('sh', ['-ec', recipe], { env }).exited
    t.equal(code, 0)
    t.equal(read('received.png', 'utf8'), 'for erin')
    const [, id] = /"message_id":"(\w+)"/.exec(stdout)
    t.hasStrict(await bob.read(id), {
      attachment: { media_type: 'image/png', sha256: sha256(read('shot.png')) },
    })
  },
)

t.test('SIGHUP does not end a daemon without peers', async (t) => {
  daemon.child.kill('SIGHUP')
  await until(
    'the signal to be taken',
    () => daemon.stderr.includes('peers file again') || daemon.child.signalCode,
  )
  t.hasStrict(await askAsOwner(box, 'health'), { ok: true })
})

t.test('a path stays one word in the unit file', async (t) => {
  const env = { XMSG_DB_PATH: 'a "b"\\ 100%\nExecStartPre=/bin/false', XMSG_AS: 'alice' }
  t.equal((await box.run(['service', '--install'], { env })).code, 0)
  const path = '.config/systemd/user/xmsg-attachments.service'
  const unit = read(path, 'utf8').split('\n')
  t.ok(
    unit.includes(
      String.raw`Environment="XMSG_DB_PATH=${box.dir}/a \"b\"\\ 100%%\x0aExecStartPre=/bin/false"`,
    ),
  )
  t.notMatch(unit.join(), 'XMSG_AS')
  t.ok(existsSync(/^ExecStart=\S+ (\S+) serve$/m.exec(unit.join('\n'))[1]))
  write(path, '[Service]\n')
  t.match(await box.run(['service', '--install']), { code: 1, stderr: /--force/ })
})
