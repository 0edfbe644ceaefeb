import { realpath } from 'node:fs/promises'
import { platform } from '../../platform/index.js'
import { XmsgError } from '../../wire/errors.js'
import type { ReplyAnswer } from '../../wire/types.js'
import { check } from '../../wire/validate.js'
import { addressOf, originOf, type Party } from '../parties.js'
import type { JsonObject } from '../requests.js'
import { OK, openFrame, runAction, unknownAction } from './frames.js'
import type { Newcomer, Welcomed } from './protocol.js'
import { registerProcess } from './registered-process.js'

async function checkExecutable({ parts, process }: Newcomer, name: string): Promise<void> {
  if (name === 'xmsg') throw new XmsgError('bad_request', 'the service name xmsg is reserved')
  const { tracer } = platform()
  if (!tracer)
    throw new XmsgError(
      'bad_request',
      "this daemon can't check a caller's executable, so it takes no services",
    )
  if (process.invisible) throw process.invisible
  const trusted = parts.services.get(name)
  if (trusted === undefined) throw new XmsgError('bad_request', `no --svc-exe names the service ${name}`)
  const expected = await realpath(trusted).catch(() => undefined)
  const actual = await tracer.executableOf(process.pid!)
  if (actual === undefined || actual !== expected) {
    throw new XmsgError(
      'bad_request',
      `the caller's executable is not the one that --svc-exe gives for ${name}`,
    )
  }
}

/** A service spells two fields of `reply` in camel case, and is answered with the reply's own id alone. */
async function reply(
  { parts, connection }: Newcomer,
  party: Party,
  given: JsonObject,
): Promise<string | null> {
  const { messageId, idempotencyKey, ...rest } = check('ServiceReplySpelling', given)
  const misspelt = ['message_id', 'idempotency_key'].find((name) => name in rest)
  if (misspelt) throw new XmsgError('bad_request', `unknown field ${misspelt}`)
  const fields = { ...rest, message_id: messageId, idempotency_key: idempotencyKey }
  const answer = await runAction(parts, { action: 'reply', fields, caller: () => party, connection })
  return (answer as ReplyAnswer).reply.pushedMessageId
}

/** `svc`: a trusted executable holds a name. */
export async function openService(newcomer: Newcomer, hello: JsonObject): Promise<Welcomed> {
  const { core, directory, plugins } = newcomer.parts
  const { node, settings } = core
  const { name } = check('ServiceHello', hello)
  await checkExecutable(newcomer, name)
  const registered = await registerProcess(newcomer, () => directory.joinService(name), {
    repeats: false,
    mayShare: false,
  })

  async function answer(frame: JsonObject): Promise<object> {
    const { action, fields } = openFrame(frame)
    if (action === 'poll')
      return registered.poll(fields, (item) => ({
        origin: originOf(item.sender, node),
        inReplyTo: item.inReplyTo,
      }))
    if (action === 'ack') return registered.ack(fields)
    if (action !== 'reply') throw unknownAction(action)
    return { ...OK, messageId: await reply(newcomer, registered.party, fields) }
  }

  return {
    welcome: {
      ...OK,
      address: addressOf(registered.party, node),
      node,
      reply_ttl_secs: settings.replyTtlSeconds,
      idempotency_ttl_secs: settings.idempotencyTtlSeconds,
      svc_queue_cap: settings.svcQueueCap,
      max_body_bytes: settings.maxBodyBytes,
      ...plugins.helloFields,
    },
    protocol: { answer, close: registered.leave },
  }
}
