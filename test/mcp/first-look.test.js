// Jobs that a model does with overview and compare, each in at most three calls and 8 KB, without knowing the answer.
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { sandbox } from '../support/daemon.js'
import { docx, pdf, zipOf } from '../support/documents.js'
import { ciRun, FIRST_CAUSE, serviceLog, TOOLS } from '../support/logs.js'
import { startMcp, textBytes } from '../support/mcp.js'
import { flat, numberedLines, tarOf } from '../support/reading.js'
import { har, junit, manualPages, screenshot } from '../support/reports.js'

/** The largest files have their full size only with LONG_TESTS=1. */
const SCALE = process.env.LONG_TESTS ? 1 : 0.1

const box = sandbox(t)
const { printed } = await box.serve(['--listen', '127.0.0.1:0', '--max-attachment-bytes=100MiB'])
const { token } = JSON.parse((await box.run(['token', 'create', 'far', '--json'])).stdout)
const env = { XMSG_URL: `http://${printed.XMSG_LISTEN}`, XMSG_TOKEN: token }
const [near, far] = await Promise.all([
  startMcp(t, box, ['--as', 'near']),
  startMcp(t, sandbox(t), [], { env }),
])
await Promise.all([near.call('list'), far.call('list')])
const sender = await connect({ as: 'alice', sockets: box.sockets, stateDir: box.stateDir })
t.teardown(() => sender.close())

/** Sends `{ name: content }`, and gives a way to call tools on that message within a job's bounds. */
async function job(t, files, to = 'near') {
  const attachments = []
  for (const [name, data] of Object.entries(files))
    attachments.push(await sender.attach({ name, data: Buffer.from(await data) }))
  const { message_id } = await sender.send({ to, text: 'Have a look.', attachments })
  let [calls, bytes] = [0, 0]
  async function call(tool, input) {
    const content = await { near, far }[to].content(tool, { message_id, ...input })
    bytes += textBytes(content)
    t.ok(++calls <= 3 && bytes <= 8000, `${calls} calls and ${bytes} bytes`)
    return flat(content)
  }
  return {
    message_id,
    attachments,
    overview: (input) => call('overview_attachment', input),
    read: (input) => call('read_attachment', input),
    compare: (input) => call('compare_attachments', { index: 1, against: 0, ...input }),
  }
}

const [failing, passing] = [true, false].map((fails) => ciRun(TOOLS.jest, { fails }))
const missing = (text) => failing.causes.filter((cause) => !text.includes(cause))

t.test('why a run failed: from its log, from a member, and by token', async (t) => {
  t.same(missing((await (await job(t, { 'ci.log': failing.log })).overview()).text), [])
  const { overview } = await job(t, { 'run.zip': zipOf({ 'logs/ci.log': failing.log }) }, 'far')
  t.same(missing((await overview({ member: 'logs/ci.log' })).text), [])
})

t.test('the INFO line that began the trouble, among thousands of warnings and errors', async (t) => {
  const { text } = await (
    await job(t, { 'service.log': Buffer.concat([...serviceLog(40e6 * SCALE)]) })
  ).overview()
  t.match(text, FIRST_CAUSE)
  t.match(text, /timed out after \d+ ms waiting for a connection \[×\d\d+ /)
})

t.test('the right section of a manual of 200 pages', async (t) => {
  const { overview, read } = await job(t, { 'manual.pdf': pdf(manualPages()) })
  const [, page] = /^page (\d+): .*seal/m.exec((await overview()).text)
  t.match((await read({ page })).text, '14 Nm')
})

t.test('the failed requests of a large HAR', async (t) => {
  const { overview, read } = await job(t, { 'shop.har': har(20e6 * SCALE) })
  const { text } = await overview()
  t.match(
    text,
    /^\[2500 requests, 3 failed\]\n.* 500 GET \S+\/700 \| the ledger is locked\n.* 403 .*\n.* 0 .*ERR_TIMED_OUT/,
  )
  const offset = Number(/^offset (\d+): 403/m.exec(text)[1])
  t.match((await read({ offset, length: 300 })).text, /^{"request".*item\/1400.*no such scope/)
})

t.test('the failures in a JUnit file', async (t) => {
  t.equal(
    (await (await job(t, { 'report.xml': junit() })).overview()).text,
    '[5000 tests: 1 failure, 1 error, 1 skipped]\n' +
      '1237:shop.Café failure_1234: failure: expected 3 < 2 | at CartTest.java:41\n' +
      '4324:shop.Café failure_4321: error: IOException | the disk is full\n',
  )
})

const settings = (timeout) =>
  numberedLines(5000, (n) => (n === 3000 ? `timeout = ${timeout}` : `key_${n} = ${n}`))

t.test('what changed in a settings file, by index and by the start of an id', async (t) => {
  const { compare, attachments } = await job(t, { 'old.ini': settings(30), 'new.ini': settings(3) }, 'far')
  const diff = await compare()
  t.match(diff, {
    changes: 1,
    text: /^@@ -2997,7 \+2997,7 @@\n( .*\n){3}-timeout = 30\n\+timeout = 3\n( .*\n){3}$/,
  })
  t.equal((await compare({ against: attachments[0].sha256.slice(0, 12) })).text, diff.text)
})

t.test('what changed in a docx', async (t) => {
  const clauses = (word) => Array.from({ length: 400 }, (_, n) => `${word} clause ${n} binds both parties.`)
  const contract = (days) =>
    docx(['# Scope', ...clauses('Early'), '# Payment', ...clauses('Late'), `Pay within ${days} days.`])
  const { changes, text } = await (
    await job(t, { 'v1.docx': contract(30), 'v2.docx': contract(90) })
  ).compare()
  t.equal(changes, 1)
  t.match(text, /^@@ .* @@ Payment\n[^]*-Pay within 30 days.\n\+Pay within 90 days./)
})

t.test('what changed in a project, and then in one of its files', async (t) => {
  const project = (top, own) => {
    const same = Array.from({ length: 300 }, (_, n) => [`src/part${n}.js`, `export default ${n}\n`])
    return Object.fromEntries([...same, ...Object.entries(own)].map(([path, text]) => [top + path, text]))
  }
  const { compare } = await job(t, {
    'v1.zip': zipOf(project('app-1.0/', { 'app.ini': settings(30), 'old.js': '' })),
    'v2.tar': tarOf(project('app-1.1/', { 'app.ini': settings(60), 'new.js': '1' })),
  })
  const { changes, text } = await compare()
  t.equal(changes, 3)
  t.match(text, /^changed app-1.1\/app.ini .*\nadded app-1.1\/new.js .*\nremoved app-1.0\/old.js .*\n$/)
  t.match((await compare({ member: /^changed (\S+)/.exec(text)[1] })).text, '-timeout = 30\n+timeout = 60\n')
})

t.test('what changed in a screenshot', async (t) => {
  const [before, after] = ['#0a0', '#c00'].map((colour) =>
    screenshot([[610, 500, 90, 30, colour]])
      .png()
      .toBuffer(),
  )
  const { compare, read } = await job(t, { 'before.png': before, 'after.png': after })
  const { regions, image } = await compare()
  t.same(regions, [[608, 496, 96, 48]])
  t.ok(image)
  t.equal((await read({ index: 1, region: regions[0] })).view, 'image')
})

t.test('what a failing run has that a passing one lacks', async (t) => {
  const { compare } = await job(t, { 'pass.log': passing.log, 'fail.log': failing.log })
  t.match((await compare()).reason, 'loose: true')
  t.same(missing((await compare({ loose: true })).text), ['$ npx jest'])
})

t.test("without an index, the overview is of all the message's files", async (t) => {
  const { overview, message_id } = await job(t, {
    'ci.log': failing.log,
    'note.txt': 'It broke today.',
    'report.xml': junit(),
    'shot.png': screenshot().png().toBuffer(),
    'core.bin': Buffer.alloc(99),
    'wrong.txt': 'secret',
  })
  await sender.revoke({ messageId: message_id, index: 5 })
  const parts = (await overview()).text.split(/^(?=\[file \d\])/m)
  t.match(parts, [
    /^\[file 0\] "ci.log"[^]*Received: 81/,
    /It broke today/,
    /failure_1234/,
    /an image/,
    /NUL bytes/,
    /revoked/,
  ])
  await t.rejects(overview({ member: 'a' }), { code: 'bad_request', message: /index/ })
})

t.test('the model is told to begin with the overview', async (t) => {
  const { tools } = await near.client.listTools()
  t.match(tools.find(({ name }) => name === 'inbox').description, 'overview_attachment')
  const { message_id } = await job(t, { 'ci.log': failing.log, 'manual.pdf': pdf(manualPages()) })
  for (const index of [0, 1])
    t.match((await near.call('read_attachment', { message_id, index })).reason, 'overview_attachment')
})

t.test('the commands print the same', async (t) => {
  const { message_id, attachments } = await job(t, { 'old.ini': settings(30), 'new.ini': settings(3) })
  const session = async (...args) => (await box.run(['session', ...args, '--as', 'alice'])).stdout
  t.match(await session('compare', attachments[1].sha256, attachments[0].sha256), '\n+timeout = 3\n')
  t.match(await session('overview', message_id, '--message'), /\[file 1\] "new.ini"[^]*\n3000:timeout = 3\n/)
})
