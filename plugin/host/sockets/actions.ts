import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { Daemon } from '../daemon.js'
import { listRecipients } from '../messaging/recipients.js'
import { replyRecordOf } from '../messaging/views.js'
import { addressOf, type Party, principalOf } from '../parties.js'
import type { JsonObject } from '../requests.js'
import { OK } from './connection.js'

export interface Call {
  action: string
  fields: JsonObject
  /** Throws `denied` for a caller who is not known; an action that needs no identity never asks. */
  caller: () => Party
  /** Whether `as_agent` named one of the caller's subagents. */
  bySubagent: boolean
  signal: AbortSignal
}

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

async function run(daemon: Daemon, { action, fields, caller, bySubagent, signal }: Call): Promise<object> {
  const { core, messenger, post } = daemon
  switch (action) {
    case 'send': {
      const { request, given } = daemon.fields.parse('SendRequest', fields, ['to', 'text', 'idempotency_key'])
      return messenger.send(caller(), request, given)
    }
    case 'reply': {
      const { request, given } = daemon.fields.parse('ReplyRequest', fields, [
        'message_id',
        'text',
        'idempotency_key',
      ])
      return {
        reply: await messenger.reply(
          caller(),
          request.message_id,
          request.text,
          request.idempotency_key,
          given,
        ),
      }
    }
    case 'replies': {
      const request = check('RepliesRequest', fields)
      return { replies: (await post.replies(request.message_id, request, signal)).map(replyRecordOf) }
    }
    case 'list':
      return listRecipients(daemon, check('ListRequest', fields))
    case 'inbox': {
      check('InboxRequest', fields)
      const address = addressOf(caller(), core.node)
      if (!bySubagent)
        throw new XmsgError('denied', 'inbox is for subagents; a session polls on register.sock')
      // A subagent has no queue of its own here: its messages go to its root session.
      return { address, messages: [] }
    }
  }
  const added = daemon.plugins.actions.get(action)
  if (!added) throw unknownAction(action)
  return added.identity === 'none' ? added.run(fields) : added.run(fields, principalOf(caller()))
}

/** The actions that agent.sock and plugin harnesses share. */
export async function runAction(daemon: Daemon, call: Call): Promise<object> {
  return { ...OK, ...(await run(daemon, call)) }
}
