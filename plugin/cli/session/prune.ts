// `session prune`: removes idle sessions, with the addresses that MCP servers made for them.
import { forgetOwnAddress, listOwnAddresses } from '../../client/identity/own-address.js'
import { storedSessions } from '../../session/all-sessions.js'
import { createSession } from '../../session/session.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'

interface PrunedSession {
  session: string
  files: number
  size: number
  addressReleased: boolean
}

/** A session whose address can't be released stays whole, and fails the command once the others are done. */
export async function* pruneSessions(
  idleSeconds: number,
  stateDir?: string,
): AsyncGenerator<PrunedSession, void> {
  const stored = await storedSessions(stateDir)
  const all = [...stored, ...(await listOwnAddresses(stateDir))]
  const since = Date.now() - idleSeconds * 1000
  const inUse = new Set(all.filter(({ lastUsed }) => lastUsed > since).map(({ sessionId }) => sessionId))
  const failures: XmsgError[] = []
  for (const sessionId of new Set(all.map((session) => session.sessionId).sort())) {
    if (inUse.has(sessionId)) continue
    const outcome = await forgetOwnAddress(sessionId, stateDir).catch(toXmsgError)
    if (outcome instanceof XmsgError) failures.push(outcome)
    if (outcome instanceof XmsgError || outcome === 'live') continue
    await (await createSession({ sessionId, stateDir })).destroy()
    const { files = 0, size = 0 } = stored.find((session) => session.sessionId === sessionId) ?? {}
    yield { session: sessionId, files, size, addressReleased: outcome === 'released' }
  }
  const [failure] = failures
  if (failure) {
    throw new XmsgError(
      failure.code,
      `${failures.length} of the idle sessions stay, since their addresses can't be released: ${failure.detail}`,
    )
  }
}
