// The owner's `purge_files`: revokes some bytes in every message and staging that has them.
import { XmsgError } from '../../wire/errors.js'
import type { PurgedFile, PurgedFiles, PurgeFilesRequest } from '../../wire/types.js'
import type { Context } from '../context.js'
import { fileAt, filesOfItem, type SentFile } from '../reading/item-files.js'
import { revokeOnPeer } from '../remote/revoking.js'
import { afterTakingBack, takeBack } from '../removing/take-back.js'
import type { RevokedFile } from '../store/revoked.js'
import type { StagedFile } from '../store/staging.js'
import { refOf } from '../store/stored-file.js'

interface Copies {
  sent: SentFile[]
  staged: StagedFile[]
}

function hashesOf(context: Context, { message_id: id, index, sha256 }: PurgeFilesRequest): string[] {
  if (sha256 !== undefined && id === undefined && index === undefined) return [sha256]
  if (sha256 !== undefined || id === undefined)
    throw new XmsgError('bad_request', 'give either message_id, with or without index, or sha256')
  if (!context.host.item(id)) throw new XmsgError('not_found', 'no message has this id, or it has expired')
  const files = filesOfItem(context, id)
  if (files.length === 0) throw new XmsgError('not_found', 'the message has no files; --text purges its text')
  return [...new Set((index === undefined ? files : [fileAt(files, index)]).map((file) => file.sha256))]
}

/** Files that were revoked before count too: a peer may still have them. */
function copiesOf({ store }: Context, hashes: string[]): Copies {
  const tables = [store.files, store.arriving, store.revoked]
  const sent = hashes.flatMap((sha256) => tables.flatMap((table): SentFile[] => table.allWithHash(sha256)))
  return {
    sent: sent.sort((a, b) => a.item.localeCompare(b.item) || a.position - b.position),
    staged: hashes.flatMap((sha256) => store.staging.allWithHash(sha256)),
  }
}

/** Inside a write. */
function remove(context: Context, { sent, staged }: Copies): RevokedFile[] {
  const { host, store } = context
  const revoked = sent.map((file) => takeBack(context, file))
  for (const file of revoked) store.revoked.notePurged(file, host.now())
  for (const file of staged) {
    store.blobs.overwriteWhenCollected(file.blob)
    store.staging.removeAll(file)
  }
  return revoked
}

/** Asks the node that a file went to to drop it. One that a file came from is not ours to ask. */
async function describe(context: Context, file: SentFile, revoked?: RevokedFile): Promise<PurgedFile> {
  const { peer } = context.host.item(file.item) ?? {}
  const isAsked = revoked && peer?.direction === 'to'
  return {
    message_id: file.item,
    index: file.position,
    attachment: refOf(file),
    read_at: context.readTimes.of(revoked ?? file),
    peer: peer && {
      node: peer.node,
      direction: peer.direction,
      answer: isAsked ? await revokeOnPeer(context, peer.node, [revoked]) : undefined,
    },
  }
}

export async function purgeFiles(
  context: Context,
  request: PurgeFilesRequest,
): Promise<Omit<PurgedFiles, 'status'>> {
  const { host, store, collector } = context
  const purge = (): Copies & { revoked: RevokedFile[] } => {
    const copies = copiesOf(context, hashesOf(context, request))
    return { ...copies, revoked: request.dry_run ? [] : remove(context, copies) }
  }
  const { sent, staged, revoked } = await host.write(purge, { makesRoom: true })
  if (!request.dry_run && sent.length + staged.length > 0) {
    afterTakingBack(context, sent)
    host.log.info({ files: sent.length, stagings: staged.length }, 'the owner purged files')
  }
  const files = await Promise.all(sent.map((file, at) => describe(context, file, revoked[at])))
  if (!request.dry_run) await collector.collect()
  return {
    files,
    stagings: staged.map(refOf),
    overwritten: !request.dry_run && !store.blobs.awaitsOverwriting(),
  }
}
