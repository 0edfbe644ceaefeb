// What every row shares: folders that go away, fresh files, turns and medians.
import { execFileSync } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { sandbox, until } from '../support/daemon.js'

export const KIB = 2 ** 10
export const MIB = 2 ** 20
export const GIB = 2 ** 30

const teardowns = new Set()
let interrupted = false

async function quit(code, error) {
  // Transfers fail as their servers stop, which must not end the process before the folders are gone.
  if (interrupted) return
  interrupted = true
  if (error) console.error(error)
  await Promise.allSettled([...teardowns].map((teardown) => teardown()))
  process.exit(code)
}
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => quit(128 + constants.signals[signal]))
process.on('uncaughtException', (error) => quit(1, error))

/** Gives `work` a way to make sandboxes. Their processes and files last until it ends. */
export async function withSandboxes(work) {
  const own = []
  const teardown = (remove) => (own.push(remove), teardowns.add(remove))
  try {
    return await work(() => {
      if (interrupted) throw new Error('interrupted')
      return sandbox({ teardown })
    })
  } finally {
    for (const remove of own) await remove().finally(() => teardowns.delete(remove))
  }
}

/** Starts one of programs/, and waits for its first line. */
export async function startProgram(box, name, args, options) {
  const path = fileURLToPath(new URL(`programs/${name}.js`, import.meta.url))
  const running = box.launch(process.execPath, [path, ...args], options)
  await waitFor(running, () => running.stdout.includes('\n'))
  return running
}

export function waitFor(running, ready) {
  const program = running.child.spawnfile
  return until(`${program} to start`, () => {
    if (running.child.exitCode !== null) throw new Error(`${program}: ${running.stderr}`)
    return ready()
  })
}

/** Random bytes that no system has seen. */
export function freshFile(size) {
  return { size, pieces: [randomBytes(size)] }
}

/** As new to a store that goes by whole files, but one random block over and over, so that it needs no memory. */
export function freshLargeFile(size) {
  return { size, pieces: Array(size / (4 * MIB)).fill(randomBytes(4 * MIB)) }
}

export function hashOf(pieces) {
  return pieces.reduce((hash, piece) => hash.update(piece), createHash('sha256')).digest('hex')
}

function cpuTicks({ child }) {
  const fields = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ').at(-1).split(' ')
  return Number(fields[11]) + Number(fields[12])
}

/** Waits until the servers rest and what they wrote is on disk, so that no turn pays for the one before. */
export async function settle(processes = []) {
  const ticks = () => processes.reduce((sum, running) => sum + cpuTicks(running), 0)
  for (let before; before !== ticks();) {
    before = ticks()
    execFileSync('sync', ['--file-system', tmpdir()])
    await sleep(50)
  }
}

export async function seconds(work) {
  const start = performance.now()
  await work()
  return (performance.now() - start) / 1000
}

/**
 * Gives each contender a turn in each round, with another going first each time. `prepare` makes what a round's
 * turns share. A turn gives its figures by name; the result has them by that name, then by contender.
 */
export async function interleave(contenders, { rounds, warmUps = 0, prepare = () => {} }, turn) {
  const samples = {}
  for (let round = 0; round < warmUps + rounds; round++) {
    const shared = prepare()
    const first = round % contenders.length
    for (const contender of [...contenders.slice(first), ...contenders.slice(0, first)]) {
      const figures = await turn(contender, shared)
      if (round < warmUps) continue
      for (const [figure, value] of Object.entries(figures)) {
        samples[figure] ??= Object.fromEntries(contenders.map(({ name }) => [name, []]))
        samples[figure][contender.name].push(value)
      }
    }
  }
  return samples
}

export function percentile(values, share) {
  if (values.length === 0) throw new Error('nothing was measured')
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1]
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}
