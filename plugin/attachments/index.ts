import { CONTRACT_VERSION, type Host, type Plugin, type Registration, type Route } from '../contract.js'
import { XmsgError } from '../wire/errors.js'
import { loadMigrations } from '../sql/migrations.js'
import { check, checkQuery } from '../wire/validate.js'
import type { AttachmentLimits } from '../wire/types.js'
import { identified } from './access.js'
import { attach, upload } from './actions/attach.js'
import { downloadByHash, downloadByIndex } from './actions/download.js'
import { listAttachments } from './actions/list-attachments.js'
import { readAttachment } from './actions/read-attachment.js'
import { Collector } from './collector.js'
import type { Context } from './context.js'
import { attachmentsField } from './field.js'
import { type AttachmentsOptions, type PluginSettings, settingsFrom } from './options.js'
import { openStore } from './store/index.js'
import { ChunkedUploads } from './chunked-uploads.js'

function mount(host: Host, settings: PluginSettings): Registration {
  if (host.contract !== CONTRACT_VERSION) {
    throw new XmsgError(
      'bad_request',
      `attachments needs contract ${CONTRACT_VERSION}; this host offers ${host.contract}`,
    )
  }
  const store = openStore(host.db)
  const collector = new Collector(host, store)
  const context: Context = { host, settings, store, collector }
  const uploads = new ChunkedUploads(context)
  // What a killed daemon left half written should not count against a quota until the first sweep.
  void collector.collect()

  const limits = (request: object): AttachmentLimits => {
    check('NoFields', request)
    return {
      max_attachment_bytes: settings.maxAttachmentBytes,
      max_attachments_per_message: settings.maxAttachmentsPerMessage,
      max_body_bytes: host.limits.maxBodyBytes,
    }
  }
  const list: Route['handle'] = ({ caller, params, query }) => ({
    json: listAttachments(context, identified(caller), {
      ...checkQuery('ListAttachmentsQuery', query),
      ...params,
    }),
  })

  return {
    field: attachmentsField(context),
    helloFields: { max_attachment_bytes: settings.maxAttachmentBytes },
    actions: {
      attach: { identity: 'required', run: (fields, caller) => attach(context, uploads, fields, caller) },
      read_attachment: {
        identity: 'required',
        run: (fields, caller) => readAttachment(context, fields, caller),
      },
      list_attachments: {
        identity: 'required',
        run: (fields, caller) => listAttachments(context, caller, check('ListAttachmentsRequest', fields)),
      },
      upload_status: {
        identity: 'required',
        run: async (fields, caller) => ({
          size: await uploads.status(caller, check('UploadRequest', fields).upload),
        }),
      },
      upload_abort: {
        identity: 'required',
        run: (fields, caller) =>
          uploads.abort(caller, check('UploadRequest', fields).upload).then(() => ({})),
      },
      attachment_limits: { identity: 'none', run: limits },
    },
    routes: [
      { method: 'POST', path: '/v1/attachments', handle: (request) => upload(context, request) },
      { method: 'GET', path: '/v1/attachments', handle: list },
      { method: 'GET', path: '/v1/attachments/limits', handle: ({ query }) => ({ json: limits(query) }) },
      {
        method: 'GET',
        path: '/v1/attachments/:sha256',
        handle: (request) => downloadByHash(context, request),
      },
      { method: 'GET', path: '/v1/messages/:message_id/attachments', handle: list },
      {
        method: 'GET',
        path: '/v1/messages/:message_id/attachments/:index',
        handle: (request) => downloadByIndex(context, request),
      },
    ],
    async sweep() {
      uploads.forgetExpired()
      await collector.sweep()
    },
    close: () => collector.close(),
  }
}

/** The attachments plugin, for a host to mount. A bad option throws `bad_request`. */
export function attachments(options: AttachmentsOptions = {}): Plugin {
  const settings = settingsFrom(options)
  return {
    name: 'attachments',
    contract: CONTRACT_VERSION,
    migrations: loadMigrations('att'),
    mount: (host) => mount(host, settings),
  }
}
