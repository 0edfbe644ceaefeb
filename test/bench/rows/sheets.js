// What the first rows of a long sheet cost, beside converting all of it.
import assert from 'node:assert/strict'
import { openSession } from '../../../dist/session/index.js'
import { workbook } from '../../support/documents.js'
import { interleave, seconds, withSandboxes } from '../measure.js'

const ROWS = 500_000

/** Its million strings are stored column by column, as pandas does, so that the first row names one halfway down. */
function longWorkbook() {
  const row = (_, at) =>
    `<row r="${at + 1}"><c r="A${at + 1}" t="s"><v>${at}</v></c><c r="B${at + 1}" t="s"><v>${ROWS + at}</v></c>` +
    `<c r="C${at + 1}" s="1"><v>${45_000 + (at % 700)}</v></c><c r="D${at + 1}"><v>${(at * 7919) % 100_000}</v></c></row>`
  const strings = Array.from({ length: 2 * ROWS }, (_, at) => `<t>Customer ${at}</t>`)
  return workbook({ Sales: Array.from({ length: ROWS }, row).join('') }, { strings, formats: [14] })
}

const firstRowsRow = {
  name: 'first rows',
  rounds: 3,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const data = await longWorkbook()
      const contenders = [
        { name: 'rows 1 to 5', request: { lines: '1-5' }, expected: '5:Customer 4,' },
        { name: 'all of it', request: { tail: 1 }, expected: `Customer ${2 * ROWS - 1},` },
      ]
      const { ms } = await interleave(contenders, { rounds, warmUps: 0 }, async ({ request, expected }) => {
        const session = await openSession({ sessionId: 'bench', stateDir: newBox().stateDir })
        const { id } = await session.add({ name: 'sales.xlsx', data })
        let result
        const elapsed = await seconds(
          async () => (result = await session.read(id, { sheet: 'Sales', ...request })),
        )
        assert.ok(result.content[1].text.includes(expected), 'a row is missing')
        return { ms: 1000 * elapsed }
      })
      return [
        { table: 'first rows', work: 'Convert a sheet of 500,000 rows, ms', samples: ms, atMostTimes: 0.2 },
      ]
    }),
}

export const rows = [firstRowsRow]
