// Decides who a command or an MCP server is, so that one agent has one address in its tools and in its shell.
import { defaultStateDir } from '../../platform/locations.js'
import { XmsgError } from '../../wire/errors.js'
import { hasIdentityFile } from './identity-file.js'
import { identityKeyOf, labelFor, SessionLabels } from './session-labels.js'
import { tokenAccess } from '../transports/token-access.js'
import type { ConnectOptions } from '../types.js'

interface CallerFacts {
  as?: string
  /** The conversation's id. */
  session?: string
  /** The id is a thread of an agent program that serves many, so it outranks an enclosing session. */
  thread?: boolean
  /** For an MCP server: gives the session an address if it has none, and notes it for the commands. */
  claim?: boolean
  stateDir?: string
}

/** The identity key that a label stands for: its own, or else that of the one MCP agent that has the label. */
export async function keyOfLabel(label: string, stateDir = defaultStateDir()): Promise<string> {
  if (await hasIdentityFile(stateDir, label)) return label
  const sessions: string[] = []
  for (const sessionId of await new SessionLabels(stateDir).labelled(label)) {
    if (await hasIdentityFile(stateDir, identityKeyOf(sessionId))) sessions.push(sessionId)
  }
  if (sessions.length > 1) {
    throw new XmsgError(
      'ambiguous',
      `${sessions.length} MCP agents have the label "${label}"; name one with --session ${sessions.join(' or ')}`,
    )
  }
  return sessions[0] === undefined ? label : identityKeyOf(sessions[0])
}

async function identityOf({ as, session, thread, claim, stateDir }: CallerFacts): Promise<ConnectOptions> {
  if (tokenAccess({ as })) return {}
  const labels = new SessionLabels(stateDir)
  if (as !== undefined) {
    const identityKey = await keyOfLabel(as, stateDir)
    if (claim && session !== undefined) await labels.write(session, 'as', as)
    return { as, identityKey }
  }
  if (session === undefined) return {}

  const identityKey = identityKeyOf(session)
  if (claim) {
    const label = labelFor(session)
    await labels.write(session, 'own', label)
    await labels.remove(session, ['as'])
    return thread ? { as: label, identityKey } : { defaultLabel: label, identityKey }
  }
  const [given, own] = await Promise.all([labels.read(session, 'as'), labels.read(session, 'own')])
  if (given !== undefined) return { defaultLabel: given, identityKey: await keyOfLabel(given, stateDir) }
  return own === undefined ? {} : { defaultLabel: own, identityKey }
}

/**
 * The options with which to connect. The first of these counts: a token, `as`, a thread, a session that another
 * process has registered and this one runs inside, the conversation's session, and the user's name.
 */
export async function chooseIdentity(facts: CallerFacts): Promise<ConnectOptions> {
  return { ...(await identityOf(facts)), stateDir: facts.stateDir }
}

/** The sessions for which MCP servers have connected, and when each last did, in epoch milliseconds. */
export function listOwnAddresses(stateDir?: string): Promise<{ sessionId: string; lastUsed: number }[]> {
  return new SessionLabels(stateDir).sessions()
}

/** Releases the address that MCP servers made for a session, and removes its files, unless it is connected. */
export async function forgetOwnAddress(
  sessionId: string,
  stateDir?: string,
): Promise<'released' | 'absent' | 'live'> {
  const { releaseIdle } = await import('./saved-addresses.js')
  const outcome = await releaseIdle(identityKeyOf(sessionId), stateDir)
  if (outcome !== 'live') await new SessionLabels(stateDir).remove(sessionId)
  return outcome
}
