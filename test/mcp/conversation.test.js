import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { NEEDS_KUBO, startKubo } from '../support/kubo.js'
import { startMcp } from '../support/mcp.js'
import { allPages, filesIn, longCsv, noise, sha256 } from '../support/session.js'

t.test(
  'alice sends three files; bob sees, saves and publishes them, and replies with one',
  NEEDS_KUBO,
  async (t) => {
    const box = sandbox(t)
    const [kubo] = await Promise.all([startKubo(box), box.serve()])
    const [png, csv, dump] = [
      await (await noise(300, 200)).png().toBuffer(),
      longCsv(15_000),
      Buffer.alloc(4096, '00ff80fe', 'hex'),
    ]
    writeFileSync(join(box.dir, 'plot.png'), png)
    writeFileSync(join(box.dir, 'dump.bin'), dump)
    const bobFlags = ['--as', 'bob', '--kubo-api', kubo.api, '--workspace-mount', '/workspace']
    const [alice, bob] = await Promise.all([startMcp(t, box, ['--as', 'alice']), startMcp(t, box, bobFlags)])
    const { self } = await bob.call('list')

    const attachments = [
      { path: 'plot.png' },
      { name: 'sales.csv', text: csv },
      { path: join(box.dir, 'dump.bin') },
    ]
    const sent = await alice.call('send', { to: 'bob', text: 'three files', attachments })
    const { message_id } = sent
    t.strictSame(sent, { status: 'ok', message_id, address: self.address, outcome: 'queued' })

    const { messages } = await bob.call('inbox', { wait: 30 })
    t.strictSame(
      messages.map((message) => [message.message_id, message.text]),
      [[message_id, 'three files']],
    )
    t.match(messages[0].from_name, /^alice · /)
    t.strictSame(messages[0].attachments, [
      { name: 'plot.png', size: png.length, media_type: 'image/png', sha256: sha256(png) },
      { name: 'sales.csv', size: Buffer.byteLength(csv), media_type: 'text/csv', sha256: sha256(csv) },
      { name: 'dump.bin', size: dump.length, media_type: 'application/octet-stream', sha256: sha256(dump) },
    ])

    const seen = await bob.client.callTool({ name: 'read_attachment', arguments: { message_id, index: 0 } })
    t.strictSame(seen.content[1], { type: 'image', data: png.toString('base64'), mimeType: 'image/png' })
    t.equal(seen.structuredContent, undefined)
    const pages = await allPages((offset) => bob.content('read_attachment', { message_id, index: 1, offset }))
    t.ok(pages.length > 10 && pages.map(({ text }) => text).join('') === csv)
    const summary = await bob.call('read_attachment', { message_id, index: 2 })
    t.match(summary, { view: 'summary', untrusted: true })
    t.strictSame(
      filesIn(box.stateDir).filter((name) => /^(memory|session-attachments\/\w)/.test(name)),
      [],
      'nothing was saved or kept',
    )

    const suggested = JSON.parse(/write_attachment (\{.*\})/.exec(summary.reason)[1])
    const path = join(box.stateDir, `memory/attachments/${sha256(dump).slice(0, 12)}/dump.bin`)
    const saved = await bob.call('write_attachment', suggested)
    t.strictSame(saved, {
      path,
      workspacePath: path.replace(join(box.stateDir, 'memory'), '/workspace'),
      size: dump.length,
    })
    t.strictSame(readFileSync(path), dump)

    const publishing = { ...suggested, target: 'ipfs://' }
    await t.rejects(bob.call('write_attachment', publishing), { code: 'denied' })
    await t.rejects(bob.call('write_attachment', { ...publishing, publish: true }), { code: 'bad_request' })
    t.notMatch((await kubo.ipfs(['pin', 'ls'])).stdout, /^baf/m, 'only what a new node has is pinned')
    await bob.close()
    const granted = await startMcp(t, box, [...bobFlags, '--allow-publish'])
    const { cid, url } = await granted.call('write_attachment', publishing)
    t.equal(url, `ipfs://${cid}`)
    t.strictSame((await kubo.ipfs(['cat', cid])).bytes, dump)

    const { reply } = await granted.call('reply', {
      message_id,
      text: 'done',
      attachments: [{ name: 'url', text: url }],
    })
    t.strictSame(reply.attachments, [
      { name: 'url', size: url.length, media_type: 'text/plain', sha256: sha256(url) },
    ])
    const { replies } = await alice.call('replies', { message_id, wait: 30 })
    t.strictSame(replies, [reply])
    const [, answer] = await alice.content('read_attachment', { message_id: reply.pushedMessageId, index: 0 })
    t.equal(answer.text, url)
  },
)
