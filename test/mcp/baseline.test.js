import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startAltered } from '../support/altered-daemon.js'
import { sandbox } from '../support/daemon.js'
import { startMcp } from '../support/mcp.js'
import { allPages, longCsv, noise, sha256 } from '../support/session.js'

t.test('with a baseline daemon, an id works once the server has seen its message', async (t) => {
  const box = sandbox(t)
  await startAltered(box, 'baseline-daemon.js')
  const mcp = await startMcp(t, box, ['--as', 'me'])
  const [png, csv] = [await (await noise(300, 200)).png().toBuffer(), longCsv(5000)]
  writeFileSync(join(box.dir, 'plot.png'), png)
  const attachments = [{ path: 'plot.png' }, { name: 'sales.csv', text: csv }]
  const { message_id } = await mcp.call('send', { to: 'me', text: 'files', attachments })

  const lacking = { code: 'unavailable', message: /needs an addition/ }
  await t.rejects(mcp.call('read_attachment', { id: sha256(png) }), lacking)
  await t.rejects(mcp.call('list_attachments', { message_id }), lacking)
  t.match(await mcp.call('list_attachments'), { attachments: { length: 0 }, note: lacking.message })

  t.equal((await mcp.content('read_attachment', { message_id, index: 0 }))[1].data, png.toString('base64'))
  const saving = { target: '~/memory/', fromAttachment: sha256(png) }
  t.has(await mcp.call('write_attachment', saving), { size: png.length })

  await mcp.call('inbox')
  const pages = await allPages((offset) => mcp.content('read_attachment', { id: sha256(csv), offset }))
  t.ok(pages.map(({ text }) => text).join('') === csv)
  const { reply } = await mcp.call('reply', { message_id, text: 'back', attachments: [{ id: sha256(csv) }] })
  t.strictSame(
    reply.attachments.map(({ name }) => name),
    ['sales.csv'],
  )
})

t.test(
  'with one address to a process, Codex threads share that of --as, and never that of another',
  async (t) => {
    const box = sandbox(t)
    await startAltered(box, 'baseline-daemon.js')
    const startCodex = (args) => startMcp(t, box, args, { clientName: 'codex-mcp-client' })
    const [labelled, plain] = await Promise.all([startCodex(['--as', 'me']), startCodex([])])
    for (const id of ['a', 'b'])
      t.has((await labelled.thread(id).call('list')).self, { label: 'me', session: id })
    await plain.thread('c').call('list')
    await t.rejects(plain.thread('d').call('list'), { code: 'process_already_registered' })
  },
)
