import type { PluginHealth } from '../contract.js'
import type { Context } from './context.js'
import { WHOLE_STORE } from './store/staging.js'

const HOUR = 3600
const NEARLY_FULL = 0.9

/** The plugin's part of the owner's `health`. */
export function healthOf({ host, settings, store, shortage, fetcher }: Context): PluginHealth {
  const { maxStoreBytes, maxStagedBytes, maxStagedFiles } = settings
  const used = store.staging.usage(WHOLE_STORE)
  const largest = store.staging.largestAccounts()
  const arriving = store.arriving.all(host.now())
  const problems: string[] = []
  const notes: string[] = []

  const isRefusing = host.now() - shortage.at < HOUR && used + shortage.bytes > maxStoreBytes
  if (isRefusing || used >= maxStoreBytes * NEARLY_FULL) {
    problems.push(
      `The store is ${isRefusing || used >= maxStoreBytes ? 'full, so uploads are refused' : 'nearly full'}: ` +
        `it holds ${used} of ${maxStoreBytes} bytes. Raise --max-store-bytes, or remove files with \`store ls\` and \`store purge\`.`,
    )
  }
  if (largest.bytes >= maxStagedBytes * NEARLY_FULL || largest.files >= maxStagedFiles * NEARLY_FULL)
    notes.push('A caller has used nearly all of its quota for unsent files. `store stats` says who.')
  const failing = arriving.flatMap((file) => fetcher.progressOf(file).detail ?? [])
  if (failing.length > 0)
    notes.push(`Files from peers that fail to arrive: ${failing.length} (${failing[0]}).`)

  return {
    limits: {
      max_attachment_bytes: settings.maxAttachmentBytes,
      max_attachments_per_message: settings.maxAttachmentsPerMessage,
      max_store_bytes: maxStoreBytes,
      max_staged_bytes: maxStagedBytes,
      max_staged_files: maxStagedFiles,
      max_open_uploads: settings.maxOpenUploads,
      max_peer_bytes: settings.maxPeerBytes,
    },
    use: { store_bytes: used, largest_staged_bytes: largest.bytes, arriving_files: arriving.length },
    problems,
    notes,
  }
}
