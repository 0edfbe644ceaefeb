// The same requests to a small store and to a large one, in which all files are the two callers' own.
import { randomBytes, randomInt } from 'node:crypto'
import { must, openHarness } from '../../support/wire.js'
import { interleave, KIB, median, seconds, settle, withSandboxes } from '../measure.js'

const FILES_A_MESSAGE = 8
const FILLERS = 16
/** Few, since each attach makes the small store larger. */
const WRITES = 50
const READS = 300

const attachFresh = (session) => session.attach('file', randomBytes(KIB))

async function fill(box, files) {
  const daemon = await box.serve()
  const [alice, bob] = await (await openHarness(box.sockets)).joinAll('alice', 'bob')
  const messages = []
  let left = files / FILES_A_MESSAGE
  const filler = async () => {
    while (left-- > 0) {
      const refs = await Promise.all(Array.from({ length: FILES_A_MESSAGE }, () => attachFresh(alice)))
      const { message_id } = must(await alice.send('bob', refs))
      must(await bob.call('ack', { message_id }))
      messages.push(message_id)
    }
  }
  await Promise.all(Array.from({ length: FILLERS }, filler))
  await daemon.stop()
  return { messages, reclaims: { alice: alice.reclaim, bob: bob.reclaim } }
}

/** Filled by another daemon, or the large store's would be the better warmed up. */
async function openStoreOf(box, files) {
  const { messages, reclaims } = await fill(box, files)
  const running = await box.serve()
  const harness = await openHarness(box.sockets)
  const alice = await harness.join('alice', reclaims.alice)
  const bob = await harness.join('bob', reclaims.bob)
  return { name: `${files.toLocaleString('en')} files`, running, messages, alice, bob }
}

async function medianMs(count, request) {
  const times = []
  for (let n = 0; n < count; n++) times.push(1000 * (await seconds(() => request(n))))
  return median(times)
}

async function turn({ running, messages, alice, bob }) {
  await settle([running])
  const [refs, sent] = [[], []]
  const anyMessage = () => messages[randomInt(messages.length)]
  const figures = {
    Attach: await medianMs(WRITES, async () => refs.push(await attachFresh(alice))),
    Send: await medianMs(WRITES, async (n) => sent.push(must(await alice.send('bob', [refs[n]])).message_id)),
    Read: await medianMs(READS, async () => must(await bob.read(anyMessage(), randomInt(FILES_A_MESSAGE)))),
    List: await medianMs(READS, async () => must(await bob.call('list_attachments'))),
  }
  for (const message_id of sent) must(await bob.call('ack', { message_id }))
  return figures
}

const scaleRow = {
  name: 'scale',
  rounds: 7,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const stores = [await openStoreOf(newBox(), 100_000), await openStoreOf(newBox(), 1000)]
      const figures = await interleave(stores, { rounds, warmUps: 1 }, turn)
      return Object.entries(figures).map(([request, samples]) => {
        return { table: 'scale', work: `${request}, ms`, samples, atMostTimes: 1.5 }
      })
    }),
}

export const rows = [scaleRow]
