// How much longer /healthz takes while a server works, as a process of its own sees it.
import { statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../../support/daemon.js'
import {
  freshLargeFile,
  GIB,
  interleave,
  MIB,
  percentile,
  settle,
  startProgram,
  withSandboxes,
} from '../measure.js'
import { ours, startWithClients } from '../systems.js'

const IDLE_MS = 1000
const ALLOWED_MS = 15

async function during(work) {
  const from = Date.now()
  await work()
  return { from, to: Date.now() }
}

/** The p99 in the span of time that `busy` gives, less the p99 of the idle second before it. */
async function addedLatency(box, target, busy) {
  const prober = await startProgram(box, 'prober', [target], { keepStdin: true })
  const idleSpan = await during(() => sleep(IDLE_MS))
  const busySpan = await busy(idleSpan)
  prober.child.stdin.end()
  const { code, stdout, stderr } = await prober.exited
  if (code !== 0) throw new Error(`the prober failed: ${stderr}`)
  const probes = JSON.parse(stdout.split('\n')[1])
  const p99 = ({ from, to }) => {
    const latencies = probes.filter(([sentAt]) => sentAt >= from && sentAt < to).map(([, ms]) => ms)
    return percentile(latencies, 0.99)
  }
  return { added: p99(busySpan) - p99(idleSpan) }
}

async function duringUpload(system, box, file) {
  const server = await startWithClients(system, box, 1)
  await settle([server.running])
  return addedLatency(box, server.health, () => during(() => server.clients[0].upload(file))).finally(
    server.close,
  )
}

/** One daemon stores the file and another collects it, so that the sweep comes at a known time. */
async function duringCollection(system, box, file) {
  const first = await startWithClients(system, box, 1, ['--idempotency-ttl=1'])
  await first.clients[0].upload(file)
  await first.close()
  await first.running.stop()
  await settle()

  await box.serve(['--gc-interval=4'])
  const sizeOf = (suffix) => statSync(box.dbPath + suffix).size
  return addedLatency(box, box.sockets.http, async () => {
    if (sizeOf('-wal') > 0) throw new Error('the sweep began before the idle second was over')
    await until('the sweep to begin', () => sizeOf('-wal') > 0)
    return during(() => until('the files to shrink', () => sizeOf('') + sizeOf('-wal') < 8 * MIB, 300_000))
  })
}

function healthRow(name, work, measure, only) {
  return {
    name,
    rounds: 3,
    async run({ rounds, systems }) {
      const prepare = () => freshLargeFile(GIB)
      const { added } = await interleave(only ?? systems, { rounds, prepare }, (system, file) =>
        withSandboxes((newBox) => measure(system, newBox(), file)),
      )
      return [{ work: `\`/healthz\` during ${work}, p99 over idle, ms`, samples: added, atMost: ALLOWED_MS }]
    },
  }
}

export const rows = [
  healthRow('healthz upload', 'a 1 GiB upload', duringUpload),
  healthRow('healthz collection', 'the collection of 1 GiB', duringCollection, [ours]),
]
