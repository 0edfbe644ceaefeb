// The resident memory of a server that was started for the one job.
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { freshLargeFile, GIB, hashOf, interleave, MIB, settle, withSandboxes } from '../measure.js'
import { startWithClients } from '../systems.js'
import { uploadAll } from './transfers.js'

function mebibytes({ child }, field) {
  return RegExp(`${field}:\\s*(\\d+) kB`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024
}

async function upAndDown([client], [file]) {
  const hash = createHash('sha256')
  await client.download(await client.upload(file), (chunk) => hash.update(chunk))
  assert.equal(hash.digest('hex'), hashOf(file.pieces))
}

function memoryRow(name, work, { count, size, job, atMost }) {
  return {
    name,
    rounds: 1,
    async run({ rounds, systems }) {
      const prepare = () => Array.from({ length: count }, () => freshLargeFile(size))
      const { peak } = await interleave(systems, { rounds, prepare }, (system, files) =>
        withSandboxes(async (newBox) => {
          const server = await startWithClients(system, newBox(), count)
          await job(server.clients, files).finally(server.close)
          return { peak: mebibytes(server.running, 'VmHWM') }
        }),
      )
      return [{ work: `Peak memory, ${work}, MiB`, samples: peak, atMost }]
    },
  }
}

const restRow = {
  name: 'memory at rest',
  rounds: 3,
  async run({ rounds, systems }) {
    const { resident } = await interleave(systems, { rounds }, (system) =>
      withSandboxes(async (newBox) => {
        const { running } = await system.start(newBox())
        await settle([running])
        return { resident: mebibytes(running, 'VmRSS') }
      }),
    )
    return [{ work: 'Memory at rest, MiB', samples: resident, atMost: 74 }]
  },
}

export const rows = [
  restRow,
  memoryRow('memory 1 GiB', '1 GiB up and down', { count: 1, size: GIB, job: upAndDown, atMost: 160 }),
  memoryRow('memory 16 uploads', '16 uploads of 100 MiB at once', {
    count: 16,
    size: 100 * MIB,
    job: uploadAll,
    atMost: 250,
  }),
]
