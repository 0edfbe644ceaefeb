// Releasing an address whose secret is saved here. Nothing in this file registers a new address or changes a label.
import { findSockets } from '../../platform/find-daemon.js'
import { defaultStateDir } from '../../platform/locations.js'
import { hasCode } from '../transports/errors.js'
import { reclaimAny } from './hello.js'
import { hasIdentityFile, removeIdentityFile, withIdentityFile } from './identity-file.js'
import { keep } from './presence.js'

/** Ends the key's address for good, and gives it. Undefined when the daemon knows none of those saved. */
export async function release(
  key: string,
  stateDir = defaultStateDir(),
  { alone = false } = {},
): Promise<string | undefined> {
  if (!(await hasIdentityFile(stateDir, key))) return undefined
  const { register } = await findSockets()
  return withIdentityFile(stateDir, key, async (file) => {
    const hello = await reclaimAny(register, file.reclaims, { alone })
    if (!hello) return undefined
    const { connection, welcome } = hello
    try {
      await connection.request({ action: 'release' })
    } catch (error) {
      // The hello may have replaced the secret.
      await keep(hello, file)
      throw error
    } finally {
      await connection.close()
    }
    await file.forget(welcome.sessionId)
    return welcome.address
  })
}

/** As `release`, unless the address is connected. The identity file goes too, with any other daemon's address. */
export async function releaseIdle(
  key: string,
  stateDir = defaultStateDir(),
): Promise<'released' | 'absent' | 'live'> {
  try {
    const address = await release(key, stateDir, { alone: true })
    await removeIdentityFile(stateDir, key)
    return address === undefined ? 'absent' : 'released'
  } catch (error) {
    if (hasCode(error, 'live_elsewhere')) return 'live'
    throw error
  }
}
