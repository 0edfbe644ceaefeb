// The copy is one long call into SQLite. Here it leaves the main thread free to take a signal.
import { parentPort, workerData } from 'node:worker_threads'
import Sqlite from 'better-sqlite3'
import { messageOf, systemCode } from '../../utilities/thrown.js'

export type CopyFailure = { code: string | undefined; message: string }

const { source, target } = workerData as { source: string; target: string }
let failure: CopyFailure | undefined
try {
  const db = new Sqlite(source, { readonly: true })
  // One snapshot. SQLite's stepped backup would start over at each of the daemon's writes.
  db.prepare('VACUUM INTO ?').run(target)
  db.close()
} catch (error) {
  failure = { code: systemCode(error), message: messageOf(error) }
}
parentPort?.postMessage(failure)
