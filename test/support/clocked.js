// The host in the test's own process, on real sockets and a real database, with a clock that the test moves.
import Sqlite from 'better-sqlite3'
import { startHost } from '../../dist/host/index.js'
import { attachments } from '../../dist/index.js'
import { sandbox } from './daemon.js'
import { underTest } from './late-host.js'
import { openHarness } from './wire.js'

export const REPLY_TTL = 1000
export const IDEMPOTENCY_TTL = 100

const silent = { debug() {}, info() {}, warn() {}, error() {} }

/** Sweeps run only when the test calls `sweep`. `options` go to the plugin and to the host. */
export async function clockedHost(t, options = {}, box = sandbox(t)) {
  const clock = { now: 1_800_000_000 }
  const host = await startHost({
    plugins: [underTest(attachments(options))],
    dbPath: box.dbPath,
    sockets: box.sockets,
    replyTtlSeconds: REPLY_TTL,
    idempotencyTtlSeconds: IDEMPOTENCY_TTL,
    gcIntervalSeconds: 86_400,
    clock: () => clock.now,
    log: silent,
    ...options,
  })
  t.teardown(() => host.stop())
  return { ...box, host, clock, sweep: host.sweep, harness: await openHarness(box.sockets) }
}

/** The row count of each of the plugin's tables that is not empty. */
export function pluginRows(dbPath) {
  const db = new Sqlite(dbPath, { readonly: true })
  try {
    const tables = db
      .prepare(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'att_*'`)
      .pluck()
      .all()
    const counts = tables.map((table) => [table, db.prepare(`SELECT count(*) FROM ${table}`).pluck().get()])
    return Object.fromEntries(counts.filter(([, count]) => count > 0))
  } finally {
    db.close()
  }
}
