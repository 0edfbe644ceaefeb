// SQL over a received CSV, through an MCP server, beside saving the file and asking DuckDB in a script.
import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { connect } from '../../../dist/client/index.js'
import { startMcp } from '../../support/mcp.js'
import { BY_REGION, csvOf, ORDER_COLUMNS, orders, REGIONS, totalsByRegion } from '../../support/tables.js'
import { interleave, seconds, settle, withSandboxes } from '../measure.js'

/** They make 100 MB. */
const ROWS = 1_660_000
const DUCKDB = fileURLToPath(new URL('../programs/duckdb.js', import.meta.url))
const TOP_FIVE = 'SELECT product, sum(amount) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 5'

async function measure(box, rounds) {
  const daemon = await box.serve(['--max-attachment-bytes=2GiB'])
  const client = await connect({ as: 'bob', sockets: box.sockets, stateDir: box.stateDir })
  const data = Buffer.from(csvOf([ORDER_COLUMNS]) + csvOf(orders(ROWS)))
  const attachments = [await client.attach({ name: 'orders.csv', data })]
  const { message_id } = await client.send({ to: 'bob', text: 'the orders', attachments })
  await client.close()
  const expected = totalsByRegion(orders(ROWS))

  async function ours(model) {
    const ask = async (sql) => (await model.content('query_attachment', { message_id, sql }))[1].text
    const first = await seconds(async () => assert.equal(await ask(BY_REGION), expected))
    const second = await seconds(async () => assert.match(await ask(TOP_FIVE), /(\nProduct .*){5}/))
    return { first, second }
  }
  async function direct(model) {
    let path
    const first = await seconds(async () => {
      const saved = await model.call('write_attachment', {
        message_id,
        index: 0,
        target: '~/memory/orders.csv',
      })
      path = saved.path
      const sql = BY_REGION.replace('FROM t', `FROM '${path}'`)
      const { stdout } = await box.launch(process.execPath, [DUCKDB, sql]).exited
      assert.equal(JSON.parse(stdout).length, REGIONS.length)
    })
    rmSync(path)
    return { first }
  }
  const contenders = [
    { name: 'ours', turn: ours },
    { name: 'saving and DuckDB', turn: direct },
  ]
  let sessions = 0
  // Each turn has a new server and session, so that nothing is kept and no helper is running.
  return interleave(contenders, { rounds }, async ({ turn }) => {
    const model = await startMcp({ teardown() {} }, box, ['--as', 'bob', '--session', `s${sessions++}`])
    try {
      await model.call('list')
      await settle([daemon])
      return await turn(model)
    } finally {
      await model.close()
    }
  })
}

const queryRow = {
  name: 'query',
  rounds: 5,
  async run({ rounds }) {
    const { first, second } = await withSandboxes((newBox) => measure(newBox(), rounds))
    return [
      { table: 'query', work: 'A group-by over a received 100 MB CSV, s', samples: first, atMostTimes: 2 },
      {
        table: 'second query',
        work: 'Another group-by over the same CSV, s',
        samples: { ours: second.ours, 'the first': first.ours },
        atMostTimes: 0.1,
      },
    ]
  },
}

export const rows = [queryRow]
