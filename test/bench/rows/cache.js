// What the cache of conversions and its line marks save, in a session of this process.
import assert from 'node:assert/strict'
import { gzipSync } from 'node:zlib'
import { openSession } from '../../../dist/session/index.js'
import { docx, zipOf } from '../../support/documents.js'
import { numberedLines } from '../../support/reading.js'
import { interleave, MIB, seconds, withSandboxes } from '../measure.js'

const MEMBERS = {
  docx: (n) => docx([`Report ${n}: all is well`]),
  'log.gz': (n) => gzipSync(`Report ${n}: all is well\n`),
}

async function zipOfMany(ending, count) {
  const members = {}
  for (let n = 0; n < count; n++) members[`${n}.${ending}`] = await MEMBERS[ending](n)
  return { name: `of ${count.toLocaleString('en')}`, count, data: await zipOf(members) }
}

const manyMembersRow = {
  name: 'many members',
  rounds: 3,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const { stateDir } = newBox()
      const lines = []
      for (const ending of Object.keys(MEMBERS)) {
        const zips = [await zipOfMany(ending, 1000), await zipOfMany(ending, 100)]
        const { first, second } = await interleave(zips, { rounds, warmUps: 1 }, async ({ count, data }) => {
          const session = await openSession({ sessionId: 'bench', stateDir })
          const { id } = await session.add({ name: 'reports.zip', data })
          const search = async () =>
            assert.equal((await session.search(id, { pattern: 'well' })).durable.matches, count)
          const times = { first: 1000 * (await seconds(search)), second: 1000 * (await seconds(search)) }
          await session.destroy()
          return times
        })
        lines.push(
          {
            table: 'many members',
            work: `Search a zip of .${ending} files, ms`,
            samples: first,
            atMostTimes: 12,
          },
          {
            table: 'second search',
            work: `Search a zip of 1,000 .${ending} files, ms`,
            samples: { 'a second time': second[zips[0].name], 'the first time': first[zips[0].name] },
            ...(ending === 'docx' && { atMostTimes: 0.1 }),
          },
        )
      }
      return lines
    }),
}

const lastLinesRow = {
  name: 'last lines',
  rounds: 20,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const session = await openSession({ sessionId: 'bench', stateDir: newBox().stateDir })
      const LINES_IN_A_MIB = MIB / 64
      const block = Buffer.from(numberedLines(LINES_IN_A_MIB, (n) => `step ${n} `.padEnd(63, '.')))
      const logs = []
      for (const size of [100, 1]) {
        const { id } = await session.add({ name: 'log', data: Buffer.concat(Array(size).fill(block)) })
        logs.push({ name: `of ${size} MiB`, id, lines: `${size * LINES_IN_A_MIB - 99}-` })
      }
      const { ms } = await interleave(logs, { rounds, warmUps: 1 }, async ({ id, lines }) => {
        const read = async () =>
          assert.match(
            (await session.read(id, { lines })).content[1].text,
            new RegExp(`step ${LINES_IN_A_MIB} `),
          )
        return { ms: 1000 * (await seconds(read)) }
      })
      return [
        {
          table: 'first page',
          work: 'The last 100 lines by number, asked again, ms',
          samples: ms,
          atMostTimes: 2,
        },
      ]
    }),
}

export const rows = [manyMembersRow, lastLinesRow]
