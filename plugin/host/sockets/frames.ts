// From a frame to an operation: what agent.sock and register.sock share.
import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { Party } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { JsonObject } from '../requests.js'
import type { Pacing } from './protocol.js'

export const OK = { status: 'ok' } as const

/** Splits what any frame may carry from the fields of its action. */
export function openFrame(frame: JsonObject): {
  action: string
  asAgent: string | undefined
  fields: JsonObject
} {
  const { action, as_agent, ...fields } = check('Frame', frame)
  delete fields.schema_version
  return { action, asAgent: as_agent || undefined, fields }
}

export function unknownAction(action: string): XmsgError {
  return new XmsgError('bad_request', `unknown action ${JSON.stringify(action)}`)
}

/** The party that a frame acts as. A subagent that was started acts as its root session. */
export function actingAs(party: Party, asAgent: string | undefined, subagents?: ReadonlySet<string>): Party {
  if (asAgent === undefined || asAgent === party.name || subagents?.has(asAgent)) return party
  throw new XmsgError('denied', 'as_agent names no subagent of this session')
}

interface FrameCall {
  action: string
  fields: JsonObject
  caller: () => Party
  bySubagent?: boolean
  connection: Pacing
}

/** Runs the operation that a frame names. */
export async function runAction(
  parts: HostParts,
  { action, fields, caller, bySubagent = false, connection }: FrameCall,
): Promise<object> {
  const operation = parts.actions.get(action)
  if (!operation) throw unknownAction(action)
  const answer = await operation.run(parts, {
    fields,
    check: (name) => check(name, fields),
    caller,
    bySubagent,
    isLocal: true,
    waiting: () => connection.signal,
    turn: () => connection.turn(),
  })
  return { ...OK, ...answer }
}
