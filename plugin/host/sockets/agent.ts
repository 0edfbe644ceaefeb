import { platform } from '../../platform/index.js'
import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { CallingProcess } from '../identity/processes.js'
import type { Party } from '../parties.js'
import type { HostParts } from '../parts.js'
import { actingAs, OK, openFrame, runAction } from './frames.js'
import type { Pacing, Protocol } from './protocol.js'

/** agent.sock: the caller is the session whose credential the frame has, or else the one that it runs inside. */
export function agentProtocol(parts: HostParts, connection: Pacing, process: CallingProcess): Protocol {
  function holderOf(credential: unknown): Party {
    const party = parts.credentials.partyOf(credential as string)
    if (party) return party
    throw new XmsgError('denied', 'the credential is wrong, or its connection to register.sock has ended')
  }

  function traced(code: 'denied' | 'unattested'): Party {
    const party = parts.processes.trace(process)
    if (party) return party
    throw new XmsgError(
      code,
      platform().tracer
        ? 'the caller runs inside no registered session; register on register.sock first'
        : "this daemon can't know a caller by its process; register with `credential: true`, and send that credential",
    )
  }

  return {
    answer(frame) {
      const {
        action,
        asAgent,
        fields: { credential, ...fields },
      } = openFrame(frame)
      const holder = credential === undefined ? undefined : holderOf(credential)
      if (action === 'mcp_start') {
        check('McpStartRequest', fields)
        const { name } = actingAs(holder ?? traced('unattested'), asAgent)
        return { ...OK, sessionId: name, address: name }
      }
      const caller = (): Party => actingAs(holder ?? traced('denied'), asAgent)
      return runAction(parts, { action, fields, caller, connection })
    },
  }
}
