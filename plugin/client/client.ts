import { randomUUID } from 'node:crypto'
import { findSockets } from '../platform/find-daemon.js'
import type * as wire from '../wire/types.js'
import { Arrivals } from './files/arrivals.js'
import { Channel } from './channel/channel.js'
import type { ClientFiles } from './files/files.js'
import { Inbox } from './messages/messages.js'
import { identify, resume } from './identity/presence.js'
import { SocketTransport } from './transports/socket-transport.js'
import { tokenAccess } from './transports/token-access.js'
import { type ActionFrame, type Transport, withoutStatus } from './transports/transport.js'
import type { Client, ConnectOptions, Content, Feature, Identity } from './types.js'
import { MAX_WAIT_SECONDS } from './transports/waiting.js'

/** A node's first pairing renames it under its clients, and other nodes know it only by the new name. */
function followRenaming(identity: Identity, { nodes: [own] }: Pick<wire.ListAnswer, 'nodes'>): void {
  if (own) identity.address = identity.address.replace(/@.*/, () => `@${own.node}`)
}

/** Uploads and downloads are loaded at their first use, so that a command that makes none starts sooner. */
export function clientOver(channel: Channel, options: ConnectOptions = {}): Client {
  const { capabilities, slots } = channel
  const inbox = new Inbox(channel)
  const arrivals = new Arrivals(channel, options)

  /** Runs an action that needs an addition, and gives the fields of its answer. */
  async function callAddition<Answer extends { status: 'ok' }>(
    feature: Feature,
    frame: ActionFrame,
  ): Promise<Omit<Answer, 'status'>> {
    await capabilities.require(feature)
    return withoutStatus(await channel.call<Answer>(frame))
  }

  /** Asks for details only where the daemon has them, since it would refuse the field. */
  async function detailsField(
    wanted: boolean | undefined,
    feature: Feature = 'details',
  ): Promise<true | undefined> {
    return (wanted && (await capabilities.offers(feature))) || undefined
  }

  async function files(): Promise<ClientFiles> {
    return new (await import('./files/files.js')).ClientFiles(client, channel, options)
  }

  async function sendOne(to: string, content: Content): Promise<wire.SendResult> {
    return withoutStatus(await deliver<wire.SendAnswer>({ action: 'send', to }, content))
  }

  function deliver<Answer>(
    target: ActionFrame,
    { text, attachments, idempotencyKey }: Content,
  ): Promise<Answer> {
    const frame = {
      ...target,
      text,
      // A daemon without attachments does not know the field.
      attachments: attachments?.length === 0 ? undefined : attachments,
      // With a key, a message that is sent again after a restart arrives once.
      idempotency_key: idempotencyKey ?? (channel.reconnects ? randomUUID() : undefined),
    }
    return arrivals.forward(attachments, () => channel.call<Answer>(frame))
  }

  /** Repeats an action that can wait until the list that `pick` takes from its answer is not empty. */
  async function waitForAny<Answer, Item>(
    frame: ActionFrame,
    { wait = 0, signal }: { wait?: number; signal?: AbortSignal },
    pick: (answer: Answer) => Item[],
  ): Promise<Item[]> {
    const found = await channel.waitFor(wait, signal, async (transport, seconds) => {
      const ask = (): Promise<Answer> => transport.call({ ...frame, wait: seconds() }, signal)
      const items = pick(await (wait > 0 ? slots.waits : slots.calls).run(ask, signal))
      return items.length > 0 ? items : undefined
    })
    return found ?? []
  }

  const client: Client = {
    identity: channel.identity,
    closed: channel.closed,
    close: () => channel.close(),

    offers: (feature) => capabilities.offers(feature),
    info: () => capabilities.info(),
    protectedPaths: () => channel.protectedPaths(),
    async limits() {
      await capabilities.require('limits')
      return (await capabilities.limits())!
    },
    async list({ details, ...query } = {}) {
      const frame = { ...query, action: 'list', details: await detailsField(details) }
      const listed = withoutStatus(await channel.call<wire.ListAnswer>(frame))
      if (query.node === undefined) followRenaming(channel.identity, listed)
      return listed
    },

    stage: async (entries, staging) => (await files()).stage(entries, staging),
    attach: async (input) => (await files()).attach(input),
    extract: async (...given) => (await files()).extract(...given),
    async send({ to, cc, ...content }) {
      if (!Array.isArray(to) && !cc?.length) return sendOne(to, content)
      const { recipientsOf, sendToAll } = await import('./messages/recipients.js')
      return sendToAll(channel, recipientsOf(to, cc), content, sendOne)
    },
    async reply({ messageId, ...content }) {
      return (await deliver<wire.ReplyAnswer>({ action: 'reply', message_id: messageId }, content)).reply
    },
    revoke: ({ messageId, index }) =>
      callAddition<wire.RevokeAnswer>('revoke', {
        action: 'revoke_attachment',
        message_id: messageId,
        index,
      }),
    status: async ({ messageId, details }) =>
      callAddition<wire.DeliveryStatusAnswer>('status', {
        action: 'message_status',
        message_id: messageId,
        details: await detailsField(details, 'outcomes'),
      }),

    messages: (query) => inbox.messages(query),
    replies({ messageId, after, wait = 0, signal }) {
      const frame = { action: 'replies', message_id: messageId, after }
      const waiting = { wait: Math.min(wait, MAX_WAIT_SECONDS), signal }
      return waitForAny(frame, waiting, ({ replies }: wire.RepliesAnswer) => replies)
    },
    async watch(waiting = {}) {
      await capabilities.require('watch')
      const ids = await waitForAny(
        { action: 'watch' },
        waiting,
        (answer: wire.WatchAnswer) => answer.message_ids,
      )
      return ids.length > 0
    },

    readAttachment: async (file) =>
      (await import('./files/download.js')).readPage({ channel, arrivals }, file, file),
    download: async (file) => (await import('./files/download.js')).download({ channel, arrivals }, file),
    async listAttachments({ messageId, limit, cursor, details, outcomes } = {}) {
      const frame = { action: 'list_attachments', message_id: messageId, limit, cursor }
      return callAddition<wire.ListAttachmentsAnswer>('listing', {
        ...frame,
        details: await detailsField(details),
        outcomes: await detailsField(outcomes, 'outcomes'),
      })
    },

    async createToken({ ttl } = {}) {
      await capabilities.require('tokens')
      // Never repeated: if the first answer was lost, a repeat would leave a valid token that nobody has seen.
      const frame = { action: 'create_token', ttl }
      return withoutStatus(await channel.once((transport) => transport.call<wire.CreateTokenAnswer>(frame)))
    },
    listTokens: async () =>
      (await callAddition<wire.ListTokensAnswer>('tokens', { action: 'list_tokens' })).tokens,
    revokeToken: async ({ id }) => void (await callAddition('tokens', { action: 'revoke_token', id })),
  }
  return client
}

async function openChannel(options: ConnectOptions): Promise<Channel> {
  const access = tokenAccess(options)
  if (access) {
    const { TokenTransport } = await import('./transports/token-transport.js')
    const open = (): Promise<Transport> => TokenTransport.open(access, options.sockets)
    return new Channel(await open(), options.reconnect ? open : undefined)
  }
  const sockets = await findSockets(options.sockets)
  const presence = await identify(sockets, options)
  const reopen = async (): Promise<Transport> => {
    // The next daemon may listen elsewhere.
    const found = await findSockets(options.sockets)
    return new SocketTransport(found, await resume(found, options, presence.identity))
  }
  return new Channel(new SocketTransport(sockets, presence), options.reconnect ? reopen : undefined)
}

/** As `connect`, but inside another process's session `identity` has neither node nor label. */
export async function openClient(options: ConnectOptions): Promise<Client> {
  return clientOver(await openChannel(options), options)
}
