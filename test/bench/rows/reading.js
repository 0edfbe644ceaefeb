// Reading and searching a received file, through an MCP server, as a model does.
import assert from 'node:assert/strict'
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { connect } from '../../../dist/client/index.js'
import { startMcp } from '../../support/mcp.js'
import { numberedLines } from '../../support/reading.js'
import { GIB, interleave, MIB, seconds, withSandboxes } from '../measure.js'

const line = (n) =>
  `2026-01-02T10:${(n % 50) + 10}:11Z [info] compiled pkg/sub${n % 977}/file${n}.ts in ${n % 313} ms`
const FAILURE = 'FAILED with error 42: expected 3, got 4\n'

/** A build log of about `size` bytes, with one failure two thirds in. */
export async function* logOf(size) {
  const block = Buffer.from(numberedLines(14_000, line))
  const blocks = Math.max(1, Math.round(size / block.length))
  for (let n = 0; n < blocks; n++) {
    if (n === Math.floor((blocks * 2) / 3)) yield Buffer.from(FAILURE)
    yield block
  }
}

/** Gives `work` an MCP server, and the place of a log of each size that was sent to it. */
export function withLogs(sizes, work, make = logOf) {
  return withSandboxes(async (newBox) => {
    const box = newBox()
    await box.serve(['--max-attachment-bytes=2GiB', '--max-staged-bytes=20GiB'])
    const model = await startMcp({ teardown() {} }, box, ['--as', 'bob'])
    const sender = await connect({ as: 'alice', sockets: box.sockets, stateDir: box.stateDir })
    try {
      await model.call('list')
      const logs = []
      for (const size of sizes) {
        const attachments = [await sender.attach({ name: 'build.log', data: make(size) })]
        logs.push({
          message_id: (await sender.send({ to: 'bob', text: 'the log', attachments })).message_id,
          index: 0,
        })
      }
      return await work({ box, model, logs })
    } finally {
      await Promise.all([model.close(), sender.close()])
    }
  })
}

const SEARCHES = [
  { work: 'for a word', pattern: 'failed', times: 2 },
  { work: 'for a regular expression', pattern: 'fail(ed|ure)|error \\d+', times: 2 },
  { work: 'for one with no literal text', pattern: '^\\pL{6}\\b', times: 1 },
]

const searchRow = {
  name: 'search',
  rounds: 3,
  run: ({ rounds }) =>
    withLogs([100 * MIB], async ({ box, model, logs: [log] }) => {
      const lines = []
      for (const { work, pattern, times } of SEARCHES) {
        const ours = async () =>
          assert.equal((await model.call('search_attachment', { ...log, pattern })).matches, 1)
        async function saveAndRipgrep() {
          const { path } = await model.call('write_attachment', { ...log, target: '~/memory/build.log' })
          assert.ok(
            (await box.launch('rg', ['--smart-case', '-n', '-C2', pattern, path]).exited).stdout.includes(
              FAILURE,
            ),
          )
        }
        const contenders = [
          { name: 'ours', run: ours },
          { name: 'save, then `rg`', run: saveAndRipgrep },
        ]
        const { speed } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ run }) => {
          rmSync(join(box.stateDir, 'memory'), { recursive: true, force: true })
          return { speed: 100 / (await seconds(run)) }
        })
        lines.push({
          table: 'search',
          work: `Search 100 MiB ${work}, MiB/s`,
          samples: speed,
          times: { [contenders[1].name]: times },
        })
      }
      return lines
    }),
}

const firstPageRow = {
  name: 'first page',
  rounds: 50,
  run: ({ rounds }) =>
    withLogs([100 * MIB, MIB], async ({ model, logs }) => {
      const contenders = ['of 100 MiB', 'of 1 MiB'].map((name, index) => ({ name, log: logs[index] }))
      const { ms } = await interleave(contenders, { rounds, warmUps: 5 }, async ({ log }) => {
        const read = async () => assert.equal((await model.call('read_attachment', log)).next, 32_000)
        return { ms: 1000 * (await seconds(read)) }
      })
      return [{ table: 'first page', work: 'The first page of a text, ms', samples: ms, atMostTimes: 3 }]
    }),
}

const memoryRow = {
  name: 'memory of a search',
  rounds: 1,
  run: () =>
    withLogs([GIB], async ({ model, logs: [log] }) => {
      assert.equal((await model.call('search_attachment', { ...log, pattern: 'fail(ed|ure)' })).matches, 1)
      const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${model.pid}/status`, 'utf8'))[1] / 1024
      const work = 'Peak memory of the MCP server, searching 1 GiB, MiB'
      return [{ table: 'memory of a search', work, samples: { ours: [peak] }, atMost: 200 }]
    }),
}

export const rows = [searchRow, firstPageRow, memoryRow]
