import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { CallingProcess } from '../callers.js'
import type { Daemon } from '../daemon.js'
import type { Party } from '../parties.js'
import { actingAs, openFrame, runAction } from './actions.js'
import { type Connection, OK, type Protocol } from './connection.js'

/** agent.sock: the caller is the registered session that it runs inside. */
export function agentProtocol(daemon: Daemon, { signal }: Connection, process: CallingProcess): Protocol {
  const traced = (code: 'denied' | 'unattested'): Party => {
    const party = daemon.callers.trace(process)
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
      return runAction(daemon, { action, fields, caller, bySubagent: false, signal })
    },
  }
}
