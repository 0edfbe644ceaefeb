// What a release stored opens whole. Each fixture is named for the commit that made it.
import { execFileSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { printLog } from '../../dist/cli/store/log.js'
import { verify } from '../../dist/cli/store/verify.js'
import { connect } from '../../dist/client/index.js'
import { openSession } from '../../dist/session/index.js'
import { sandbox } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { askAsOwner } from '../support/owner.js'
import { withDatabase } from '../support/store.js'
import { must, openLines, sha256 } from '../support/wire.js'
import { FILES, SERVE_FLAGS } from './stored.js'

const FIXTURES = fileURLToPath(new URL('../../fixtures/stored/', import.meta.url))

const bytesOf = async (client, file) => buffer((await client.download(file)).body)

async function queueOf(client) {
  const texts = []
  for await (const { text } of client.messages()) texts.push(text)
  return texts
}

for (const fixture of readdirSync(FIXTURES)) {
  t.test(`the state folder of ${fixture}`, async (t) => {
    const box = sandbox(t)
    const { sockets, stateDir } = box
    mkdirSync(stateDir, { recursive: true })
    execFileSync('tar', ['-xzf', join(FIXTURES, fixture), '--no-same-owner', '-C', stateDir])
    const facts = JSON.parse(readFileSync(join(stateDir, 'facts.json')))
    const stored = readFileSync(box.dbPath)
    t.has(verify(box.dbPath, true), { ok: true, files: 4 }, 'verify gives a verdict before any migration')
    await t.rejects(printLog(box.dbPath, { follow: true }), { detail: /--follow needs/ })
    t.ok(readFileSync(box.dbPath).equals(stored), 'and leaves the file as it was')
    const daemon = await box.serve(SERVE_FLAGS)
    const as = async (label, work) => {
      const client = await connect({ as: label, sockets, stateDir })
      return work(client).finally(() => client.close())
    }

    t.test('the migrated database is sound', async (t) => {
      t.has(verify(box.dbPath, true), { ok: true, files: 4 })
      t.match(daemon.stderr, /"tables":"att","from":\d,"to":\d+,"msg":"migrated the database"/)
      const items = withDatabase(box.dbPath, (db) =>
        db.prepare('SELECT count(*) FROM host_items').pluck().get(),
      )
      t.equal(
        (await askAsOwner(box, 'health')).use.messages,
        items,
        'the running totals count what was there',
      )
    })

    t.test('everyone has their address, queue and files', async (t) => {
      for (const [label, queue] of Object.entries({ alice: ['an answer'], bob: ['two files'], carol: [] })) {
        await as(label, async (client) => {
          t.equal(client.identity.address.split('@')[0], facts.ids[label])
          t.strictSame(await queueOf(client), queue)
        })
      }
      await as('bob', async (bob) => {
        t.same(await bytesOf(bob, { messageId: facts.message, index: 0 }), FILES.note.data)
        t.same(await bytesOf(bob, { messageId: facts.message, index: 1 }), FILES.data.data)
      })
      await as('carol', async (carol) => {
        t.same(await bytesOf(carol, { sha256: sha256(FILES.answer.data) }), FILES.answer.data)
        await t.rejects(carol.download({ messageId: facts.message, index: 0 }), { code: 'denied' })
      })
    })

    t.test('keys, staged files and open uploads go on', (t) =>
      as('alice', async (alice) => {
        const listed = await alice.listAttachments({ messageId: facts.message })
        const attachments = listed.attachments.map(({ attachment }) => attachment)
        const again = await alice.send({ to: 'bob', text: 'two files', attachments, idempotencyKey: 'once' })
        t.equal(again.message_id, facts.message)
        t.same(await bytesOf(alice, { sha256: sha256(FILES.staged.data) }), FILES.staged.data)

        const lines = await openLines(sockets.agent)
        must(await lines.ask({ action: 'attach', upload: 'halfway', offset: 12, data: btoa('second half') }))
        const { attachment } = must(
          await lines.ask({ action: 'attach', upload: 'halfway', name: 'whole.txt' }),
        )
        await lines.close()
        t.equal(attachment.sha256, sha256('first half, second half'))
      }),
    )

    t.test("an MCP server's session has its address and mail", async (t) => {
      const cwd = join(box.dir, 'project')
      mkdirSync(cwd)
      const mcp = await startMcp(t, box, ['--session', 'chat'], { cwd })
      const { self } = await mcp.call('list')
      t.strictSame({ id: self.address.split('@')[0], label: self.label }, facts.mcp)
      const { messages } = await mcp.call('inbox')
      t.strictSame(
        messages.map(({ message_id }) => message_id),
        [facts.toMcp],
      )
    })

    t.test('the session has its files, its memory and its open upload', async (t) => {
      const session = await openSession({ sessionId: 'chat', stateDir })
      t.strictSame(await session.list(), facts.sessionFiles)
      t.equal((await session.read(facts.sessionFiles[0].id)).content[1].text, 'Meet at noon.\n')
      t.same(readFileSync(join(stateDir, 'memory', 'notes', FILES.note.name)), FILES.note.data)
      await session.appendFileUploadChunk({ uploadId: facts.upload, offset: 2, data: Buffer.from('cd') })
      const { path } = await session.commitFileUpload({ uploadId: facts.upload })
      t.equal(readFileSync(path, 'utf8'), 'abcd')
    })

    t.test('its files can be revoked', async (t) => {
      const file = { messageId: facts.message, index: 1 }
      await as('alice', (alice) => alice.revoke(file))
      await as('bob', async (bob) => {
        await t.rejects(bob.download(file), { code: 'gone', detail: /revoked/ })
        t.same(await bytesOf(bob, { ...file, index: 0 }), FILES.note.data)
      })
      t.equal(verify(box.dbPath, true).ok, true)
    })
  })
}
