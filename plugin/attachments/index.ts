import { CONTRACT_VERSION, type Action, type Host, type Plugin, type Registration } from '../contract.js'
import { loadMigrations } from '../sql/migrations.js'
import { XmsgError } from '../wire/errors.js'
import { check } from '../wire/validate.js'
import { attach } from './actions/attach.js'
import { attachmentLimits } from './actions/attachment-limits.js'
import { listAttachments } from './actions/list-attachments.js'
import { messageStatus } from './actions/message-status.js'
import { purgeFiles } from './actions/purge-files.js'
import { readAttachment } from './actions/read-attachment.js'
import { revokeAttachment } from './actions/revoke-attachment.js'
import { ChunkedUploads } from './writing/chunked-uploads.js'
import { Collector } from './removing/collector.js'
import type { Context } from './context.js'
import { attachmentsField } from './field.js'
import { healthOf } from './health.js'
import { type AttachmentsOptions, type PluginSettings, settingsFrom } from './options.js'
import { ReadTimes } from './reading/read-times.js'
import { Fetcher } from './remote/fetcher.js'
import { peerRoutes } from './remote/peer-routes.js'
import { confirmRevoke } from './remote/revoking.js'
import { attachmentProgress } from './remote/waiting.js'
import { httpRoutes } from './routes.js'
import { RunningDownloads } from './reading/running-downloads.js'
import { openStore } from './store/index.js'

function socketActions(context: Context, uploads: ChunkedUploads): Record<string, Action> {
  const identified = (run: Extract<Action, { identity: 'required' }>['run']): Action => ({
    identity: 'required',
    run,
  })
  return {
    attach: identified((fields, caller) => attach(context, uploads, fields, caller)),
    read_attachment: identified((fields, caller) => readAttachment(context, fields, caller)),
    list_attachments: identified((fields, caller) =>
      listAttachments(context, caller, check('ListAttachmentsRequest', fields)),
    ),
    revoke_attachment: identified((fields, caller) =>
      revokeAttachment(context, caller, check('RevokeRequest', fields)),
    ),
    message_status: identified((fields, caller) =>
      messageStatus(context, caller, check('DeliveryStatusRequest', fields)),
    ),
    attachment_progress: identified((fields, caller) =>
      attachmentProgress(
        context,
        caller,
        check('sha256' in fields ? 'ProgressByHash' : 'ProgressByIndex', fields),
      ),
    ),
    upload_status: identified(async (fields, caller) => ({
      size: await uploads.status(caller, check('UploadRequest', fields).upload),
    })),
    upload_abort: identified((fields, caller) =>
      uploads.abort(caller, check('UploadRequest', fields).upload).then(() => ({})),
    ),
    attachment_limits: { identity: 'none', run: (fields) => attachmentLimits(context, fields) },
  }
}

function mount(host: Host, settings: PluginSettings): Registration {
  if (host.contract !== CONTRACT_VERSION) {
    throw new XmsgError(
      'bad_request',
      `attachments needs contract ${CONTRACT_VERSION}; this host offers ${host.contract}`,
    )
  }
  const store = openStore(host.db)
  const collector = new Collector(host, store)
  const readTimes = new ReadTimes(host, store.files)
  const downloads = new RunningDownloads()
  const storage = { host, settings, store, collector, shortage: { at: -Infinity, bytes: 0 } }
  const fetcher = new Fetcher(storage)
  const context: Context = { ...storage, readTimes, downloads, fetcher }
  const uploads = new ChunkedUploads(context)
  // Collect now, or what a killed daemon left half written would count against a quota until the first sweep.
  void collector.collect()
  fetcher.refresh()

  return {
    field: attachmentsField(context),
    helloFields: { max_attachment_bytes: settings.maxAttachmentBytes },
    actions: socketActions(context, uploads),
    ownerActions: { purge_files: (fields) => purgeFiles(context, check('PurgeFilesRequest', fields)) },
    routes: httpRoutes(context),
    peerRoutes: peerRoutes(context),
    peersChanged() {
      fetcher.peersChanged()
      downloads.cutForbidden()
    },
    heldCallAnswered: (item, call) => confirmRevoke(context, item, call),
    health: () => healthOf(context),
    busy: () => fetcher.busy,
    async sweep() {
      uploads.forgetExpired()
      fetcher.refresh()
      await collector.sweep()
      await readTimes.save()
    },
    async close() {
      await fetcher.close()
      await readTimes.save()
      await collector.close()
    },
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
