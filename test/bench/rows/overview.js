// The overview of a long log, and the diff of two, through an MCP server.
import assert from 'node:assert/strict'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { FIRST_CAUSE, serviceLog } from '../../support/logs.js'
import { GIB, interleave, MIB, seconds } from '../measure.js'
import { logOf, withLogs } from './reading.js'

async function* serviceLogOf(size) {
  yield* serviceLog(size)
}

const LOGS = [
  { kind: "a build's log", make: logOf, word: 'failed', cause: 'FAILED with error 42' },
  {
    kind: "a service's log, whose lines name 65,536 users",
    make: serviceLogOf,
    word: 'reloaded',
    cause: FIRST_CAUSE,
  },
]

async function overview(model, log, cause) {
  assert.ok((await model.content('overview_attachment', log))[1].text.includes(cause))
}

const speedRow = {
  name: 'overview',
  rounds: 3,
  async run({ rounds }) {
    const lines = []
    for (const { kind, make, word, cause } of LOGS) {
      const measure = ({ model, logs: [log] }) => {
        const search = async () =>
          assert.equal((await model.call('search_attachment', { ...log, pattern: word })).matches, 1)
        const contenders = [
          { name: 'overview', run: () => overview(model, log, cause) },
          { name: 'search for a word', run: search },
        ]
        return interleave(contenders, { rounds, warmUps: 1 }, async ({ run }) => ({
          time: await seconds(run),
        }))
      }
      const { time } = await withLogs([100 * MIB], measure, make)
      lines.push({ table: 'overview', work: `100 MiB of ${kind}, s`, samples: time, atMostTimes: 8 })
    }
    return lines
  },
}

const memoryRow = {
  name: 'memory of an overview',
  rounds: 1,
  async run() {
    const samples = {}
    for (const [name, size] of [
      ['of 1 GiB', GIB],
      ['of 100 MiB', 100 * MIB],
    ]) {
      samples[name] = await withLogs([size], async ({ model, logs: [log] }) => {
        await overview(model, log, LOGS[0].cause)
        return [/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${model.pid}/status`, 'utf8'))[1] / 1024]
      })
    }
    const work = 'Peak memory of the MCP server in the overview of a log, MiB'
    return [{ table: 'memory of an overview', work, samples, atMostTimes: 1.2 }]
  },
}

const diffRow = {
  name: 'compare',
  rounds: 3,
  run({ rounds }) {
    let version = 0
    /** The second version has a line more after every 20,000. */
    async function* versionOf(size) {
      let pieces = 0
      for (const piece of serviceLog(size)) {
        yield piece
        if (version > 0 && ++pieces % 20 === 0) yield Buffer.from(`added after ${pieces}\n`)
      }
      version++
    }
    async function measure({ box, model, logs }) {
      const { attachment } = await model.call('read_attachment', { ...logs[0], length: 1 })
      const ours = async () =>
        assert.ok(
          (await model.call('compare_attachments', { ...logs[1], against: attachment.id })).changes > 10,
        )
      async function saveAndDiff() {
        const paths = []
        for (const log of logs)
          paths.push(
            (await model.call('write_attachment', { ...log, target: `~/memory/${paths.length}.log` })).path,
          )
        assert.equal((await box.launch('diff', ['-u', ...paths]).exited).code, 1)
      }
      const contenders = [
        { name: 'ours', run: ours },
        { name: 'save both, then `diff`', run: saveAndDiff },
      ]
      const { time } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ run }) => {
        rmSync(join(box.stateDir, 'memory'), { recursive: true, force: true })
        return { time: await seconds(run) }
      })
      return [{ table: 'compare', work: 'The diff of two logs of 50 MB, s', samples: time, atMostTimes: 3 }]
    }
    return withLogs([50e6, 50e6], measure, versionOf)
  },
}

export const rows = [speedRow, memoryRow, diffRow]
