// Without --as, and outside a registered session, each session id has an address of its own.
import { createHash } from 'node:crypto'
import { mkdir, readFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import type { ConnectOptions } from './index.js'
import { defaultStateDir, IDENTITIES_FOLDER } from '../platform/locations.js'
import { stripUnsafe } from '../wire/names.js'
import { cutToBytes } from '../wire/utf8.js'
import { writeWholeFile } from '../platform/whole-file.js'
import { ifMissing } from '../wire/errors.js'

/** With its suffix, a label then fits the daemon's 64. */
const MAX_FOLDER_BYTES = 59

function labelPath(sessionId: string, stateDir = defaultStateDir()): string {
  return join(stateDir, IDENTITIES_FOLDER, 'mcp-labels', sessionId)
}

/** No label holds `@`, so this key is never the identity of an `--as`. */
function connectOptions(sessionId: string, defaultLabel: string): ConnectOptions {
  return { defaultLabel, identityKey: `mcp@${sessionId}` }
}

/** For the server: labels the address after the working folder, and notes that for the `session` commands. */
export async function claimOwnAddress(sessionId: string, stateDir?: string): Promise<ConnectOptions> {
  const folder = stripUnsafe(basename(process.cwd())).replace(/[@·\s]+/g, '-')
  const suffix = createHash('sha256').update(sessionId).digest('hex').slice(0, 4)
  const label = `${cutToBytes(folder, MAX_FOLDER_BYTES) || 'root'}-${suffix}`
  const path = labelPath(sessionId, stateDir)
  if ((await readFile(path, 'utf8').catch(ifMissing)) !== label) {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    await writeWholeFile(path, label, { replace: true, mode: 0o600 })
  }
  return connectOptions(sessionId, label)
}

/** For a command: the address that a server has had for this session, if any. */
export async function findOwnAddress(
  sessionId: string,
  stateDir?: string,
): Promise<ConnectOptions | undefined> {
  const label = await readFile(labelPath(sessionId, stateDir), 'utf8').catch(ifMissing)
  return label === undefined ? undefined : connectOptions(sessionId, label)
}
