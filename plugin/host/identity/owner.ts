// The owner is whoever can read the state folder. A caller's uid proves nothing, since every agent has it too.
import { mkdir, readFile, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import type { Logger } from '../../contract.js'
import { writeWholeFile } from '../../platform/whole-file.js'
import { ifMissing, messageOf, systemCode } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { hashOfSecret, newSecret, SECRET_PREFIX } from './secrets.js'

/** Throws `denied` unless it is given the owner's secret. */
export type OwnerCheck = (given: unknown) => void

const WHOLE_SECRET = new RegExp(`^${SECRET_PREFIX}[0-9a-f]{64}$`)

/** Daemons that share a state folder share the secret. One that is damaged, or that others could read, is replaced. */
async function keptSecret(path: string): Promise<string> {
  const stats = await stat(path).catch(ifMissing)
  const kept = stats && (stats.mode & 0o077) === 0 ? (await readFile(path, 'utf8')).trim() : ''
  if (WHOLE_SECRET.test(kept)) return kept
  const secret = newSecret()
  await mkdir(dirname(path), { recursive: true, mode: 0o700 })
  try {
    await writeWholeFile(path, `${secret}\n`, { replace: stats !== undefined, mode: 0o600 })
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error
    return (await readFile(path, 'utf8')).trim()
  }
  return secret
}

/** A daemon that can't keep the secret, on a full disk say, serves its agents all the same, and has no owner. */
export async function openOwnerCheck(path: string, log: Logger): Promise<OwnerCheck> {
  const hash = await keptSecret(path).then(hashOfSecret, (error: unknown) =>
    log.warn({ cause: messageOf(error) }, `the owner's commands will be refused: ${path} can't be kept`),
  )
  return (given) => {
    if (typeof given === 'string' && hashOfSecret(given) === hash) return
    throw new XmsgError(
      'denied',
      "only the daemon's owner may do this, with the secret in its state folder as owner_secret",
    )
  }
}
