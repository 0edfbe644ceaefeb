// What must work in every program, with no daemon running beforehand and only the docs' set-up.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import sharp from 'sharp'
import { newUser } from '../support/user.js'

const PURPLE = { r: 120, g: 30, b: 200 }
/** Short lines pass a program's limit on lines first, and long ones its limit on bytes. */
const ROWS = Array.from({ length: 5000 }, (_, n) => `r${n},${n < 4000 ? n % 7 : `Nîmes-${'x'.repeat(60)}`}`)

export async function receivesFiles(t, name) {
  const user = newUser(t)
  const agent = (await user.setUp(name)).open()
  const { self } = await agent.call('list')

  const create = { width: 320, height: 200, channels: 3, background: PURPLE }
  user.write('plot.png', await sharp({ create }).png().toBuffer())
  user.write('rows.csv', `${ROWS.join('\n')}\n`)
  const [{ message_id }] = await user.json('alice', ['send', self.label, 'plot.png', 'rows.csv'])
  const { messages } = await agent.call('inbox', { wait: 30 })
  t.strictSame(
    messages.map((message) => [message.message_id, ...message.attachments.map((file) => file.name)]),
    [[message_id, 'plot.png', 'rows.csv']],
  )

  const { images } = await agent.read({ message_id, index: 0 })
  t.equal(images.length, 1, "the picture is an image in the model's request")
  const { data, info } = await sharp(Buffer.from(images[0], 'base64'))
    .raw()
    .toBuffer({ resolveWithObject: true })
  t.strictSame([info.width, info.height, ...data.subarray(0, 3)], [320, 200, ...Object.values(PURPLE)])

  // A page may end within a line, and the programs put line ends and tags of their own around it.
  let arrived = ''
  for (let offset = 0; offset !== undefined;) {
    const { view, text } = await agent.read({ message_id, index: 1, offset })
    arrived += text.replace(/^.*?^\{[^\n]*/ms, '').replace(/<\/?untrusted_context>|\n/g, '')
    offset = view.next
  }
  t.ok(arrived === ROWS.join(''), `all ${ROWS.length} lines arrive through paging`)

  const found = await agent.result('search_attachment', { message_id, pattern: '^r4321,', context: 0 })
  t.strictSame(found.text.match(/^\d+[:-]r.*/gm), [`4322:${ROWS[4321]}`], 'a search finds its line')

  writeFileSync(join(user.project, 'findings.md'), '# Row 4321 is odd\n')
  const { reply } = await agent.call('reply', {
    message_id,
    text: 'done',
    attachments: [{ path: 'findings.md' }],
  })
  await agent.quit()
  const got = await user.box.run(['get', reply.pushedMessageId, '0', '-o', '-', '--as', 'alice'])
  t.equal(got.stdout, '# Row 4321 is odd\n', "the reply's file gets back")
  await user.leave()
}

export async function longWaitEndsInTime(t, name) {
  const user = newUser(t)
  const agent = (await user.setUp(name)).open()
  t.strictSame(await agent.call('inbox', { wait: 60 }), { messages: [] })
  await agent.quit()
  await user.leave()
}
