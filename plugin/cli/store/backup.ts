import { backUp } from '../../host/database/backup.js'
import { openReadOnly } from '../../host/database/read-only.js'
import { knownSchemas } from './database.js'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** Gives the size of the copy. An older schema is copied as it is: that is the backup to make before an upgrade. */
export function backup(source: string, target: string, pack?: Parameters<typeof backUp>[3]): Promise<number> {
  openReadOnly(source, knownSchemas()).db.close()
  const interrupted = new AbortController()
  for (const signal of SIGNALS) {
    process.once(signal, () => {
      interrupted.abort()
      // With the handler gone this ends the process at once; `process.exit` would wait for the copy.
      process.kill(process.pid, signal)
    })
  }
  return backUp(source, target, interrupted.signal, pack)
}
