import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { CallingProcess } from '../processes.js'
import type { HostParts } from '../parts.js'
import type { Party } from '../parties.js'
import type { FrameConnection } from './connection.js'
import { actingAs, OK, openFrame, runAction } from './frames.js'
import type { Protocol } from './protocol.js'

/** agent.sock: the caller is the registered session that it runs inside. */
export function agentProtocol(
  parts: HostParts,
  { signal }: FrameConnection,
  process: CallingProcess,
): Protocol {
  const traced = (code: 'denied' | 'unattested'): Party => {
    const party = parts.processes.trace(process)
    if (party) return party
    throw new XmsgError(code, 'the caller runs inside no registered session; register on register.sock first')
  }
  return {
    answer(frame) {
      const { action, asAgent, fields } = openFrame(frame)
      if (action === 'mcp_start') {
        check('McpStartRequest', fields)
        const { name } = actingAs(traced('unattested'), asAgent)
        return { ...OK, sessionId: name, address: name }
      }
      const caller = (): Party => actingAs(traced('denied'), asAgent)
      return runAction(parts, { action, fields, caller, signal })
    },
  }
}
