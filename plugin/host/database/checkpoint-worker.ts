// Runs checkpoints on a connection of its own, away from the event loop.
import { parentPort, workerData } from 'node:worker_threads'
import Sqlite from 'better-sqlite3'
import { messageOf, systemCode } from '../../utilities/thrown.js'

export type CheckpointMode = 'PASSIVE' | 'TRUNCATE'
export type CheckpointFailure = { code: string | undefined; message: string }

// The short timeout outlasts the daemon's own reads, and gives up on a backup's.
const db = new Sqlite(workerData as string, { timeout: 50 })
db.pragma('synchronous = NORMAL')
db.pragma('checkpoint_fullfsync = ON')

parentPort?.on('message', (mode: CheckpointMode | 'close') => {
  if (mode === 'close') {
    db.close()
    parentPort?.close()
    return
  }
  let failure: CheckpointFailure | undefined
  try {
    db.pragma(`wal_checkpoint(${mode})`)
  } catch (error) {
    failure = { code: systemCode(error), message: messageOf(error) }
  }
  parentPort?.postMessage(failure)
})
