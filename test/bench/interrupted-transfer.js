// 1 GiB between two daemons, with the link cut three times and each daemon killed once. Exits 1 past a budget.
// Needs `npm run build`, and 4 GiB free in the temporary folder.
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { sendInterrupted, stageFromDisk, twoDaemons } from '../support/interruptions.js'
import { drain } from '../support/peers.js'
import { must } from '../support/wire.js'
import { freshLargeFile, GIB, hashOf, median, seconds, withSandboxes } from './measure.js'

const BUDGETS = {
  'Bytes on the link, as a multiple of the file': 1.1,
  "The sender's peak memory, MiB": 200,
  "The receiver's peak memory, MiB": 200,
  'The slowest text message, s': 1,
}
/** A peer may send 60 messages a minute. */
const TEXT_EVERY_MS = 1100

const peakMebibytes = ({ child }) =>
  /VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024

const closers = []
const figures = await withSandboxes(async (newBox) => {
  const pair = await twoDaemons(
    { teardown: (close) => closers.push(close) },
    ['--max-attachment-bytes', '1GiB'],
    newBox,
  )
  const { east, west } = pair
  const { pieces } = freshLargeFile(GIB)
  const ref = await stageFromDisk(pair, 'large.bin', pieces)
  if (ref.sha256 !== hashOf(pieces)) throw new Error('the upload is wrong')

  const peaks = [0, 0]
  const notePeaks = () =>
    [east, west].forEach(
      ({ daemon }, index) => (peaks[index] = Math.max(peaks[index], peakMebibytes(daemon))),
    )
  const delays = []
  let spoilt = 0
  // In the direction of the file, from the send to its delivery.
  // Each comes from a new sender, since one sender may send only 20 a minute.
  const text = async () => {
    const sender = await east.harness.join(randomUUID())
    delays.push(await seconds(async () => (must(await sender.send('bob@west')), drain(west))))
  }
  const texts = setInterval(() => text().catch(() => spoilt++), TEXT_EVERY_MS)
  const id = await sendInterrupted(pair, ref, notePeaks).finally(() => clearInterval(texts))
  notePeaks()

  await east.daemon.stop()
  const verify = await west.run(['store', 'verify'])
  if (verify.code !== 0 || must(await pair.bob.read(id)).attachment.sha256 !== ref.sha256)
    throw new Error(`the copy is wrong: ${verify.stdout}`)
  console.log(
    `${delays.length} text messages went meanwhile, in ${median(delays).toFixed(3)} s at the median, and ${spoilt} met a daemon that was down.`,
  )
  return [east.link.carried / GIB, ...peaks, Math.max(...delays)]
}).finally(() => closers.forEach((close) => close()))

for (const [index, [work, budget]] of Object.entries(BUDGETS).entries()) {
  console.log(`${work}: ${figures[index].toFixed(3)} (the budget is ${budget})`)
  if (!(figures[index] > 0 && figures[index] < budget)) process.exitCode = 1
}
