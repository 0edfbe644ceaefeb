import { socketPaths } from '../platform/locations.js'
import type {
  ListAnswer,
  ListAttachmentsAnswer,
  RepliesAnswer,
  ReplyAnswer,
  ReplyRequest,
  SendAnswer,
} from '../wire/types.js'
import { Daemon, withoutStatus } from './daemon.js'
import { download, readPage } from './download.js'
import { identify } from './identity.js'
import { MAX_WAIT_SECONDS, messages, wholeSeconds } from './messages.js'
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
  const daemon = new Daemon(socketPaths(options.sockets))
  const presence = await identify(daemon.sockets, options)

  return {
    identity: presence.identity,
    closed: presence.connection.closed,
    limits: () => daemon.requireAdditions('asking for the limits'),
    attach: (input) => attach(daemon, input),
    messages: (query) => messages(presence, query),
    readAttachment: (file) => readPage(daemon, file, file),
    download: (file) => download(daemon, file),

    async send({ to, ...content }) {
      return withoutStatus(await daemon.call<SendAnswer>({ action: 'send', to, ...contentFields(content) }))
    },
    async reply({ messageId, ...content }) {
      const frame = { action: 'reply', message_id: messageId, ...contentFields(content) }
      return (await daemon.call<ReplyAnswer>(frame)).reply
    },
    async replies({ messageId, after, signal, ...query }) {
      const wait = Math.min(wholeSeconds(query.wait ?? 0), MAX_WAIT_SECONDS)
      const frame = { action: 'replies', message_id: messageId, wait, after }
      return (await daemon.call<RepliesAnswer>(frame, { wait, signal })).replies
    },
    async list(query) {
      return withoutStatus(await daemon.call<ListAnswer>({ ...query, action: 'list' }))
    },
    async listAttachments({ messageId, limit, cursor } = {}) {
      await daemon.requireAdditions('listing files')
      const frame = { action: 'list_attachments', message_id: messageId, limit, cursor }
      return withoutStatus(await daemon.call<ListAttachmentsAnswer>(frame))
    },
    async close() {
      await Promise.all([daemon.close(), presence.connection.close()])
    },
  }
}
