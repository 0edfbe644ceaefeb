import { socketPaths } from '../platform/locations.js'
import type {
  ListAnswer,
  ListAttachmentsAnswer,
  RepliesAnswer,
  ReplyAnswer,
  ReplyRequest,
  SendAnswer,
} from '../wire/types.js'
import { Capabilities } from './capabilities.js'
import { download, readPage } from './download.js'
import { identify } from './identity.js'
import { MAX_WAIT_SECONDS, messages, wholeSeconds } from './messages.js'
import { SocketTransport } from './socket-transport.js'
import { withoutStatus } from './transport.js'
import type { Client, ConnectOptions, Content } from './types.js'
import { attach } from './upload.js'

/** An empty list is left out, since a daemon without attachments does not know the field. */
function contentFields({ text, attachments, idempotencyKey }: Content): Omit<ReplyRequest, 'message_id'> {
  return {
    text,
    attachments: attachments?.length === 0 ? undefined : attachments,
    idempotency_key: idempotencyKey,
  }
}

/** As `connect`, but inside another process's session `identity` has neither node nor label. */
export async function openClient(options: ConnectOptions): Promise<Client> {
  const sockets = socketPaths(options.sockets)
  const transport = new SocketTransport(sockets, await identify(sockets, options))
  const capabilities = new Capabilities(transport)
  const daemon = { transport, capabilities }

  return {
    identity: transport.identity,
    closed: transport.closed,
    offers: (feature) => capabilities.offers(feature),
    async limits() {
      await capabilities.require('limits')
      return (await capabilities.limits())!
    },
    attach: (input) => attach(daemon, input),
    messages: (query) => messages(transport, query),
    readAttachment: (file) => readPage(daemon, file, file),
    download: (file) => download(daemon, file),

    async send({ to, ...content }) {
      return withoutStatus(
        await transport.call<SendAnswer>({ action: 'send', to, ...contentFields(content) }),
      )
    },
    async reply({ messageId, ...content }) {
      const frame = { action: 'reply', message_id: messageId, ...contentFields(content) }
      return (await transport.call<ReplyAnswer>(frame)).reply
    },
    async replies({ messageId, after, signal, ...query }) {
      const wait = Math.min(wholeSeconds(query.wait ?? 0), MAX_WAIT_SECONDS)
      const frame = { action: 'replies', message_id: messageId, wait, after }
      return (await transport.call<RepliesAnswer>(frame, { wait, signal })).replies
    },
    async list(query) {
      return withoutStatus(await transport.call<ListAnswer>({ ...query, action: 'list' }))
    },
    async listAttachments({ messageId, limit, cursor } = {}) {
      await capabilities.require('listing')
      const frame = { action: 'list_attachments', message_id: messageId, limit, cursor }
      return withoutStatus(await transport.call<ListAttachmentsAnswer>(frame))
    },
    close: () => transport.close(),
  }
}
