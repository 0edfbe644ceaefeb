// Tables to query, and a short way to query bytes through a session.
import { flat } from './reading.js'
import { sessionBox } from './session.js'

export const REGIONS = ['Central', 'East', 'North', 'South', 'West']
export const ORDER_COLUMNS = ['order_id', 'date', 'region', 'customer', 'product', 'quantity', 'amount']

/** Rows under `ORDER_COLUMNS`, the same ones each time. */
export function* orders(count) {
  let state = 1
  const below = (limit) => (state = (state * 48271) % 2147483647) % limit
  for (let id = 1; id <= count; id++) {
    const date = `2026-0${1 + below(9)}-${10 + below(19)}`
    const names = [REGIONS[below(5)], `Customer ${below(50_000)}`, `Product ${below(500)}`]
    yield [id, date, ...names, 1 + below(20), below(100_000) / 100]
  }
}

export function csvOf(rows) {
  return Array.from(rows, (row) => `${row.join(',')}\n`).join('')
}

export const BY_REGION = 'SELECT region, sum(amount) AS total FROM t GROUP BY 1 ORDER BY 1'

/** What `BY_REGION` must give, worked out in whole cents. */
export function totalsByRegion(rows) {
  const cents = Object.fromEntries(REGIONS.map((region) => [region, 0]))
  for (const row of rows) cents[row[2]] += Math.round(row[6] * 100)
  return csvOf([['region', 'total'], ...REGIONS.map((region) => [region, (cents[region] / 100).toFixed(2)])])
}

/** A session whose `query` takes bytes, and gives a flat result. The file is called `name`. */
export async function queryBox(t, options = {}) {
  const box = await sessionBox(t, { ...options, limits: { maxFiles: 10_000, ...options.limits } })
  async function query(data, sql, { name = 'file', ...more } = {}) {
    const { id } = await box.add(name, data)
    return flat((await box.session.query(id, { sql, ...more })).content)
  }
  return { ...box, query }
}
