// Sending, replying, and reading what was replied.
import { XmsgError } from '../../wire/errors.js'
import type { MessageStatus, ReplyRecord, SendCheck, SendResult } from '../../wire/types.js'
import { outcomeOf, replyRecordOf } from '../messaging/wire-forms.js'
import { addressOf, fromNameOf } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { Call } from '../call.js'

export function send({ fields, messenger }: HostParts, call: Call): Promise<SendResult> {
  const { request, given } = fields.parse('SendRequest', call.fields, ['to', 'text', 'idempotency_key'])
  return messenger.send(call.anonymous ?? call.caller(), request, given)
}

export async function reply({ fields, messenger }: HostParts, call: Call): Promise<{ reply: ReplyRecord }> {
  const { request, given } = fields.parse('ReplyRequest', call.fields, [
    'message_id',
    'text',
    'idempotency_key',
  ])
  return { reply: await messenger.reply(call.caller(), request, given) }
}

export function checkSend({ fields, messenger }: HostParts, call: Call): Promise<SendCheck> {
  const checked = call.check('CheckSendRequest')
  const { request, given } = fields.parse('CheckSendRequest', checked, ['to', 'message_id'])
  return messenger.check(call.caller(), request, given)
}

export async function replies(
  { messages, network }: HostParts,
  call: Call,
): Promise<{ replies: ReplyRecord[] }> {
  const request = call.check('RepliesRequest')
  await network.pullReplies(messages.find(request.message_id))
  return { replies: (await messages.replies(request.message_id, request, call)).map(replyRecordOf) }
}

export async function describeMessage({ core, messages }: HostParts, call: Call): Promise<MessageStatus> {
  const { message_id: id } = call.check('MessageRequest')
  const found = await messages.replies(id, {}, call)
  const item = messages.find(id)
  await core.writer.synced()
  return {
    id,
    createdAt: item.createdAt,
    sessionId: item.recipient.name,
    fromName: fromNameOf(item.sender, core.node),
    bytes: Buffer.byteLength(item.text),
    outcome: outcomeOf(item),
    threadId: item.threadId,
    replies: found.map(replyRecordOf),
  }
}

/** A subagent has no queue of its own here: its messages go to its root session. */
export function subagentInbox({ core }: HostParts, call: Call): object {
  call.check('InboxRequest')
  const address = addressOf(call.caller(), core.node)
  if (!call.bySubagent)
    throw new XmsgError('denied', 'inbox is for subagents; a session polls on register.sock')
  return { address, messages: [] }
}
