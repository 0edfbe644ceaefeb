// Files between two daemon processes, as agents and people use them.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import sharp from 'sharp'
import t from 'tap'
import { until } from '../../support/daemon.js'
import { sendInterrupted, stageFromDisk, twoDaemons } from '../../support/interruptions.js'
import { startMcp } from '../../support/mcp.js'
import { drain, progress } from '../../support/peers.js'
import { flipStoredByte, MIB, seededBytes } from '../../support/store.js'
import { must } from '../../support/wire.js'

const LOG_MIB = process.env.LONG_TESTS ? 100 : 4

const pair = await twoDaemons(t, ['--max-attachment-bytes', '128MiB'])
const { east, west } = pair

t.test('a file arrives whole through three cuts and two kills, and little of it crosses twice', async (t) => {
  const bytes = seededBytes(1, 36 * MIB)
  const ref = await stageFromDisk(pair, 'large.bin', bytes)
  const id = await sendInterrupted(pair, ref, async ({ interruption, message_id }) => {
    must(await pair.alice.send('bob@west'))
    must(await pair.bob.send('alice@east'))
    // What is still in a killed daemon's socket is lost, which would weigh too much in a file as small as this.
    const received = async () => must(await progress(pair.bob, message_id)).received
    if (interruption === 'kill west')
      await until('the socket to empty', async () => (await received()) > east.link.carried - MIB / 2)
    t.ok(
      (await received()) < bytes.length,
      `text passes both ways, and the file is not whole before the ${interruption}`,
    )
  })
  t.ok(east.link.carried < 1.1 * bytes.length, `${east.link.carried} bytes crossed`)
  t.match(await pair.bob.read(id, 0, { offset: bytes.length - 9 }), {
    attachment: ref,
    data: bytes.subarray(-9).toString('base64'),
  })
  t.match(await west.run(['store', 'verify']), { code: 0 }, 'all that is stored has its hash')
  await Promise.all([drain(east), drain(west)])
})

t.test(
  'a stop answers the reads that wait, and a part that was damaged meanwhile is fetched again',
  async (t) => {
    const bytes = seededBytes(3, 6 * MIB)
    const stalled = east.link.stallAfter(3 * MIB)
    const { message_id } = must(
      await pair.alice.send('bob@west', [await stageFromDisk(pair, 'part.bin', bytes)]),
    )
    await stalled
    const reading = pair.bob.read(message_id)
    const { received } = await until('a part', async () => {
      const answer = must(await progress(pair.bob, message_id))
      return answer.received > 2.5 * MIB && answer
    })
    t.match(await west.daemon.stop(), { code: 0 })
    t.same(await reading, { status: 'pending', state: 'pending' })
    const { arriving } = JSON.parse((await west.run(['store', 'stats', '--json'])).stdout)
    t.ok(arriving.files === 1 && arriving.received_bytes >= received, 'every byte that had come is kept')

    flipStoredByte(west.dbPath, bytes, 100)
    await west.boot()
    pair.bob = await west.harness.join('bob', pair.bob.reclaim)
    t.ok(bytes.equals(await pair.bob.readAll(message_id)))
  },
)

t.test('`get` and MCP wait for a file that is on its way', async (t) => {
  const bytes = seededBytes(2, 8 * MIB)
  await west.run(['inbox', '--as', 'person'])
  const stalled = east.link.stallAfter(2 * MIB)
  const { message_id } = must(
    await pair.alice.send('person@west', [await stageFromDisk(pair, 'slow.bin', bytes)]),
  )
  await stalled
  t.match(await west.run(['ls', '--as', 'person']), { code: 0, stdout: /slow.bin/ })
  const get = west.start(['get', message_id, '0', '-o', 'slow.bin', '--as', 'person'])

  const mcp = await startMcp(t, west, ['--as', 'model'])
  await mcp.call('list')
  const alsoStalled = east.link.stallAfter(MIB)
  const other = await stageFromDisk(pair, 'slow.txt', Buffer.from('A line of text.\n'.repeat(2 ** 19)))
  const read = {
    message_id: must(await pair.alice.send('model@west', [other])).message_id,
    index: 0,
    lines: '1',
  }
  await alsoStalled
  await t.rejects(mcp.content('read_attachment', read), {
    message: /slow.txt .*\(\d{6,7} of 8388608 bytes\).*call again/,
  })

  east.link.resume()
  t.match(await get.exited, { code: 0 }, 'after more than one pending answer')
  t.ok(bytes.equals(readFileSync(join(west.dir, 'slow.bin'))))
  t.match(JSON.stringify(await mcp.content('read_attachment', read)), /1:A line of text/)
})

t.test(
  'an agent sees a screenshot, searches a log and replies with a file, also once the sender is off',
  async (t) => {
    const [ada, ben] = await Promise.all([
      startMcp(t, east, ['--as', 'ada']),
      startMcp(t, west, ['--as', 'ben']),
    ])
    await ben.call('list')
    const lines = Buffer.from('compiled one more module, no bug\n'.repeat((LOG_MIB * MIB) / 64))
    writeFileSync(
      join(east.dir, 'build.log'),
      Buffer.concat([lines, Buffer.from('FAILED test_login\n'), lines]),
    )
    await sharp({ create: { width: 640, height: 400, channels: 3, background: 'red' } }).toFile(
      join(east.dir, 'screen.png'),
    )
    const attachments = [{ path: 'screen.png' }, { path: 'build.log' }]
    const { message_id } = await ada.call('send', { to: 'ben@west', text: 'Why is it red?', attachments })
    t.match(await ben.call('inbox'), { messages: { length: 1, 0: { message_id } } })

    const search = async () =>
      JSON.stringify(await ben.content('search_attachment', { message_id, index: 1, pattern: 'FAILED' }))
    const found = new RegExp(`${(LOG_MIB * MIB) / 64 + 1}:FAILED test_login`)
    t.match(await search(), found)
    await ben.call('reply', {
      message_id,
      text: 'The login test.',
      attachments: [{ name: 'fix.patch', text: '+ sleep less\n' }],
    })
    const [reply] = (await ada.call('inbox')).messages
    t.match(
      JSON.stringify(await ada.content('read_attachment', { message_id: reply.message_id, index: 0 })),
      /\+ sleep less/,
    )

    await east.daemon.stop()
    const image = (await ben.content('read_attachment', { message_id, index: 0 })).find(
      ({ type }) => type === 'image',
    )
    const { dominant } = await sharp(Buffer.from(image.data, 'base64')).stats()
    t.ok(dominant.r > 240 && dominant.g < 16, 'the screenshot, first read after its node was switched off')
    t.match(await search(), found)
  },
)
