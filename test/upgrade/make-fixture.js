// node test/upgrade/make-fixture.js CHECKOUT: has a built checkout of a release store some of everything, and
// keeps its state folder as fixtures/stored/COMMIT.tar.gz.
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { sandbox, until } from '../support/daemon.js'
import { must, openLines } from '../support/wire.js'
import { CENTURY_SECONDS, FILES, SERVE_FLAGS } from './stored.js'

const checkout = resolve(process.argv[2])
const commit = execFileSync('git', ['-C', checkout, 'rev-parse', '--short=7', 'HEAD'], {
  encoding: 'utf8',
}).trim()
const main = join(checkout, 'dist/cli/main.js')
const { connect } = await import(join(checkout, 'dist/client/index.js'))
const { openSession } = await import(join(checkout, 'dist/session/index.js'))

let cleanUp
const box = sandbox({ teardown: (work) => (cleanUp = work) })
const { sockets, stateDir } = box
const daemon = box.launch(process.execPath, [main, 'serve', ...SERVE_FLAGS])
await until('the daemon', () => daemon.stdout.includes('XMSG_HTTP_SOCK='))

const facts = { commit, ids: {} }
async function as(label, work) {
  const client = await connect({ as: label, sockets, stateDir })
  facts.ids[label] = client.identity.address.split('@')[0]
  return work(client).finally(() => client.close())
}

const cwd = join(box.dir, 'project')
mkdirSync(cwd)
const mcp = new Client({ name: 'test', version: '1.0.0' })
const args = [main, 'mcp', '--session', 'chat']
await mcp.connect(new StdioClientTransport({ command: process.execPath, args, cwd, env: box.env }))
const { self } = JSON.parse((await mcp.callTool({ name: 'list' })).content[0].text)
facts.mcp = { id: self.address.split('@')[0], label: self.label }
await mcp.close()

await as('bob', async () => {})
await as('alice', async (alice) => {
  const attachments = [await alice.attach(FILES.note), await alice.attach(FILES.data)]
  facts.message = (
    await alice.send({ to: 'bob', text: 'two files', attachments, idempotencyKey: 'once' })
  ).message_id
  facts.toMcp = (await alice.send({ to: self.label, text: 'for the model', attachments })).message_id
  await alice.attach(FILES.staged)
  const lines = await openLines(sockets.agent)
  must(await lines.ask({ action: 'attach', upload: 'halfway', offset: 0, data: btoa('first half, ') }))
  await lines.close()
})
await as('bob', async (bob) => {
  const attachments = [await bob.attach(FILES.answer)]
  facts.reply = (
    await bob.reply({ messageId: facts.message, text: 'an answer', attachments })
  ).pushedMessageId
})
await as('carol', (carol) => carol.readAttachment({ messageId: facts.reply, index: 0 }))

const session = await openSession({
  sessionId: 'chat',
  stateDir,
  limits: { uploadTtlSeconds: CENTURY_SECONDS },
})
facts.sessionFiles = [await session.add(FILES.note), await session.add(FILES.data)]
await session.write('~/memory/notes/', { fromAttachment: facts.sessionFiles[0].id })
facts.upload = (await session.beginFileUpload({ size: 4, target: { memoryPath: 'halves.txt' } })).uploadId
await session.appendFileUploadChunk({ uploadId: facts.upload, offset: 0, data: Buffer.from('ab') })

await daemon.stop()
writeFileSync(join(stateDir, 'facts.json'), JSON.stringify(facts, null, 2))
const target = fileURLToPath(new URL(`../../fixtures/stored/${commit}.tar.gz`, import.meta.url))
execFileSync('tar', ['-czf', target, '--numeric-owner', '-C', stateDir, '.'])
await cleanUp()
