// Peak resident memory of a session's largest jobs, each in a process of its own. Exits 1 past the budget.
// Needs `npm run build`, Kubo's `ipfs` on PATH, and 2.5 GiB free in the temporary folder.
import { createHash, randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { openSession } from '../../dist/session/index.js'

const MIB = 2 ** 20
const BUDGET_MIB = 200

const JOBS = {
  async 'upload 2 GiB into memory'() {
    const session = await openSession({ sessionId: 'bench' })
    const size = 2048 * MIB
    const { uploadId, maxChunkBytes } = await session.beginFileUpload({ size, target: { memoryPath: 'big' } })
    const hash = createHash('sha256')
    for (let offset = 0; offset < size; offset += maxChunkBytes) {
      // A new buffer each time, as from a network.
      const data = Buffer.alloc(maxChunkBytes, `${offset}`)
      hash.update(data)
      await session.appendFileUploadChunk({ uploadId, offset, data })
    }
    await session.commitFileUpload({ uploadId, sha256: hash.digest('hex') })
  },

  async 'add and publish 100 MiB'(kuboApi) {
    const session = await openSession({ sessionId: 'bench', publish: { kuboApi } })
    const { id } = await session.add({ name: 'random', data: repeat(1600, () => randomBytes(MIB / 16)) })
    await session.write('ipfs://', { fromAttachment: id })
  },

  async 'add and page through 100 MiB of text'() {
    const session = await openSession({ sessionId: 'bench' })
    const { id } = await session.add({
      name: 'text',
      data: repeat(1600, () => Buffer.alloc(MIB / 16, 'text é\n\n')),
    })
    for (let offset = 0; offset !== undefined;) offset = (await session.read(id, { offset })).durable.next
  },
}

async function* repeat(times, make) {
  for (let n = 0; n < times; n++) yield make()
}

async function measure(job, kuboApi) {
  const started = performance.now()
  await JOBS[job](kuboApi)
  const [, peakKib] = /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))
  console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000, peakMib: peakKib / 1024 }))
}

async function measureAll() {
  const [{ sandbox }, { startKubo }] = await Promise.all([
    import('../support/daemon.js'),
    import('../support/kubo.js'),
  ])
  let cleanUp
  const box = sandbox({ teardown: (work) => (cleanUp = work) })
  try {
    const kubo = await startKubo(box)
    for (const job of Object.keys(JOBS)) {
      const run = await box.launch(process.execPath, [fileURLToPath(import.meta.url), job, kubo.api]).exited
      if (run.code !== 0) throw new Error(`${job}: ${run.stderr}`)
      const { seconds, peakMib } = JSON.parse(run.stdout)
      console.log(`${job}: peak ${peakMib.toFixed(0)} MiB resident, ${seconds.toFixed(1)} s`)
      if (peakMib >= BUDGET_MIB) process.exitCode = 1
    }
  } finally {
    await cleanUp()
  }
}

const [job, kuboApi] = process.argv.slice(2)
await (job ? measure(job, kuboApi) : measureAll())
