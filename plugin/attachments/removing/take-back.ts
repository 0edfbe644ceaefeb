import type { Context } from '../context.js'
import type { SentFile } from '../reading/item-files.js'
import type { RevokedFile } from '../store/revoked.js'

/** Inside a write: removes the file from its item, which ends all that the item allowed. Call `afterTakingBack` next. */
export function takeBack({ host, store, readTimes }: Context, file: SentFile): RevokedFile {
  if (file.state === 'revoked') return file
  const revoked: RevokedFile = {
    ...file,
    state: 'revoked',
    read_at: readTimes.of(file) ?? null,
    revoked_at: host.now(),
    peer_said: null,
  }
  const blob = file.state === 'arriving' ? file.partial : file.blob
  if (blob !== null) store.blobs.overwriteWhenCollected(blob)
  store.files.remove(file)
  store.revoked.add(revoked)
  return revoked
}

/** After the write, with `files` as they were before it. */
export function afterTakingBack(
  { downloads, fetcher, collector }: Context,
  files: readonly SentFile[],
): void {
  downloads.cutForbidden()
  if (files.some((file) => file.state === 'arriving')) fetcher.refresh()
  // The quotas are free again at once. If the bytes waited for a sweep, sending and revoking could fill the disk.
  void collector.collect()
}
