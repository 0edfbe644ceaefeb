// Sends one message to each of several recipients, and finds out beforehand what would stop a message.
import { hash } from 'node:crypto'
import type { NodeLimits } from '../../outgoing/stage.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import type { ListAnswer, SendCheck, SendResult } from '../../wire/types.js'
import type { Channel } from '../channel/channel.js'
import { hasCode } from '../transports/errors.js'
import { PARKED_WITHIN_SECONDS } from './held.js'
import type { Content, Copy, Sent } from '../types.js'

const MAX_RECIPIENTS = 32

/** `to` first, and each name once. */
export function recipientsOf(to: string | readonly string[], cc: readonly string[] = []): string[] {
  const names = [...new Set([to, cc].flat())]
  if (names.length === 0 || names.length > MAX_RECIPIENTS) {
    throw new XmsgError('bad_request', `a send takes 1 to ${MAX_RECIPIENTS} recipients, not ${names.length}`)
  }
  return names
}

/** For a daemon that has no `check_send`. It can tell only of a name on its own node. */
async function findInLists(channel: Channel, to: string): Promise<string> {
  const [name, node] = String(to).trim().split('@')
  if (node !== undefined && node !== channel.identity.address.split('@')[1]) return to
  for (const query of [{}, { status: 'inactive', within: PARKED_WITHIN_SECONDS }]) {
    const { recipients, nodes } = await channel.call<ListAnswer>({ action: 'list', name, node, ...query })
    const found = recipients.find(
      (recipient) => recipient.status !== 'closed' && recipient.node === nodes[0]?.node,
    )
    if (found) return found.address
  }
  throw new XmsgError('not_found', `nobody on this node is called ${JSON.stringify(name)}`)
}

/** The recipient's address. Throws what a send would, as far as this node can tell. */
async function addressOf(channel: Channel, to: string, hasFiles: boolean): Promise<string> {
  try {
    if (!(await channel.capabilities.offers('check'))) return await findInLists(channel, to)
    return (await channel.call<SendCheck>({ action: 'check_send', to, attachments: hasFiles || undefined }))
      .address
  } catch (error) {
    if (!hasCode(error, 'not_found', 'ambiguous', 'gone', 'bad_request', 'unavailable')) throw error
    throw new XmsgError(error.code, `nothing was sent, because of ${JSON.stringify(to)}: ${error.detail}`, {
      cause: error,
    })
  }
}

/** The limits on files of the other nodes that a message is for, where those tell them. */
export async function nodeLimits(
  channel: Channel,
  { to = [], replyTo }: { to?: readonly string[]; replyTo?: string },
): Promise<NodeLimits[]> {
  const requests =
    replyTo === undefined
      ? to.filter((name) => name.includes('@')).map((name) => ({ to: name }))
      : [{ message_id: replyTo }]
  if (requests.length === 0 || !(await channel.capabilities.offers('check'))) return []
  return Promise.all(
    requests.map(async (request) => {
      const check = await channel.call<SendCheck>({ action: 'check_send', ...request, attachments: true })
      // Among several recipients, another node's refusal stops only its own copy.
      if (typeof check.files_refused === 'string' && to.length <= 1)
        throw new XmsgError('unavailable', check.files_refused)
      return { ...check, recipient: 'to' in request ? request.to : check.address }
    }),
  )
}

/** If the first recipient's message fails, none goes. Each has a key of its own, so a repeat sends only what failed. */
export async function sendToAll(
  channel: Channel,
  names: string[],
  content: Content,
  sendOne: (to: string, content: Content) => Promise<SendResult>,
): Promise<Sent> {
  const hasFiles = (content.attachments?.length ?? 0) > 0
  const addresses = await Promise.all(names.map((to) => addressOf(channel, to, hasFiles)))
  const [first, ...others] = names.filter((_, index) => addresses.indexOf(addresses[index]!) === index)
  const sent = await sendOne(first!, content).catch((error: unknown) => {
    const { code, detail } = toXmsgError(error)
    throw new XmsgError(code, `${detail} (for ${JSON.stringify(first)}; the others were not tried)`, {
      cause: error,
    })
  })
  const { idempotencyKey: key } = content
  const cc = others.map((to) =>
    sendOne(to, { ...content, idempotencyKey: key && hash('sha256', `${key}\n${to}`) }).then(
      (result): Copy => ({ to, ...result }),
      (error: unknown): Copy => {
        const { code, detail } = toXmsgError(error)
        return { to, error: `${code}: ${detail}` }
      },
    ),
  )
  return { ...sent, cc: await Promise.all(cc) }
}
