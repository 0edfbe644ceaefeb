import { realpath } from 'node:fs/promises'
import { platform } from '../../platform/index.js'
import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import { addressOf, originOf } from '../parties.js'
import type { JsonObject } from '../requests.js'
import { openFrame, unknownAction } from './actions.js'
import { OK } from './connection.js'
import type { Hello, Registered } from './register.js'
import { takeSeat } from './seat.js'

async function checkExecutable({ daemon, process }: Hello, name: string): Promise<void> {
  if (name === 'xmsg') throw new XmsgError('bad_request', 'the service name xmsg is reserved')
  const trusted = daemon.services.get(name)
  if (trusted === undefined) throw new XmsgError('bad_request', `no --svc-exe names the service ${name}`)
  const expected = await realpath(trusted).catch(() => undefined)
  const actual = await platform().tracer?.executableOf(process.pid)
  if (actual === undefined || actual !== expected) {
    throw new XmsgError(
      'bad_request',
      `the caller's executable is not the one that --svc-exe gives for ${name}`,
    )
  }
}

/** `svc`: a trusted executable holds a name. */
export async function openService(hello: Hello): Promise<Registered> {
  const { core, directory, messenger, plugins } = hello.daemon
  const { node, settings } = core
  const { name } = check('ServiceHello', hello.frame)
  await checkExecutable(hello, name)
  const seat = await takeSeat(hello, () => directory.joinService(name), { repeats: false })

  async function answer(frame: JsonObject): Promise<object> {
    const { action, fields } = openFrame(frame)
    if (action === 'poll')
      return seat.poll(fields, (item) => ({ origin: originOf(item.sender, node), inReplyTo: item.inReplyTo }))
    if (action === 'ack') return seat.ack(fields)
    if (action !== 'reply') throw unknownAction(action)
    const { request, given } = hello.daemon.fields.parse('ServiceReplyRequest', fields, [
      'messageId',
      'text',
      'idempotencyKey',
    ])
    const reply = await messenger.reply(
      seat.party,
      request.messageId,
      request.text,
      request.idempotencyKey,
      given,
    )
    return { ...OK, messageId: reply.pushedMessageId }
  }

  return {
    welcome: {
      ...OK,
      address: addressOf(seat.party, node),
      node,
      reply_ttl_secs: settings.replyTtlSeconds,
      idempotency_ttl_secs: settings.idempotencyTtlSeconds,
      svc_queue_cap: settings.svcQueueCap,
      max_body_bytes: settings.maxBodyBytes,
      ...plugins.helloFields,
    },
    protocol: { answer, close: seat.leave },
  }
}
