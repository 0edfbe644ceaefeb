// `store purge`: the daemon removes its own copies, and this process those of the readers.
import { setTimeout as sleep } from 'node:timers/promises'
import { forgetReadersCopies, keptCopies } from '../../session/copies.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type {
  CompactAnswer,
  DaemonFilesAnswer,
  PurgedFile,
  PurgedFiles,
  PurgedText,
  Ref,
} from '../../wire/types.js'
import { describeFile, report } from '../caller.js'
import { callAsOwner, servesDatabase } from '../owner.js'
import { replacedFolders } from '../backup-places.js'
import { oneLine } from '../terminal.js'

/** Overwriting a file of 2 GiB, or giving back as many free pages, takes its time. */
const WAIT_SECONDS = 3600
/** Another process that is reading the database keeps the WAL from being emptied. */
const COMPACT_ATTEMPTS = 10
const COMPACT_PAUSE_MS = 200

export interface PurgeOptions {
  sha256?: string
  text?: boolean
  dryRun?: boolean
  json?: boolean
}

/** What the daemon has done, or would do. */
interface Removal {
  /** Of the bytes that go. */
  contents: Pick<Ref, 'sha256' | 'size'>[]
  json: object
  removed: string[]
  notReached: string[]
  /** Whether the daemon has overwritten the bytes. */
  overwritten: boolean
}

function notErased(): XmsgError {
  return new XmsgError(
    'unavailable',
    'agents can no longer read it, but old bytes are still on disk, since another process is reading the database or the disk is full; run this again',
  )
}

function peerCopy({ message_id, index, peer }: PurgedFile): string[] {
  if (!peer) return []
  const file = `file ${index} of ${message_id}`
  if (peer.direction === 'from') return [`the node ${peer.node}, which sent ${file}`]
  if (peer.answer === 'dropped')
    return [`what the node ${peer.node} has forwarded or saved of ${file}; it has dropped the file itself`]
  return [
    `the node ${peer.node}, which was sent ${file}, ${peer.answer ? 'and has not confirmed dropping it' : 'unless it drops it when asked'}`,
  ]
}

async function removeFiles(request: {
  message_id?: string
  index?: number
  sha256?: string
  dry_run?: boolean
}): Promise<Removal> {
  const { files, stagings, overwritten } = await callAsOwner<PurgedFiles>('purge_files', request, {
    wait: WAIT_SECONDS,
  })
  const contents = [...files.map(({ attachment }) => attachment), ...stagings]
  if (contents.length === 0) {
    // A file that has expired may still lie in the WAL, in free pages and among a reader's copies.
    if (!request.dry_run) await forgetReadersCopies([request.sha256!])
    if (!request.dry_run && !((await emptyWal()) && overwritten)) throw notErased()
    throw new XmsgError('not_found', `no message or staging has the file ${request.sha256}`)
  }
  const read = files.filter(({ read_at }) => read_at !== undefined)
  return {
    contents,
    json: { files, stagings },
    removed: [
      ...files.map(
        ({ message_id, index, attachment }) => `file ${index} of ${message_id}: ${describeFile(attachment)}`,
      ),
      ...stagings.map((staged) => `a staging of ${describeFile(staged)}`),
    ],
    notReached: [
      ...files.flatMap(peerCopy),
      ...read.map(
        ({ message_id, index }) => `whatever the reader of file ${index} of ${message_id} has kept of it`,
      ),
    ],
    overwritten,
  }
}

async function removeText(message_id: string, dry_run: boolean | undefined): Promise<Removal> {
  const { sha256, bytes, same_text, peer } = await callAsOwner<PurgedText>('purge_text', {
    message_id,
    dry_run,
  })
  return {
    contents: [{ sha256, size: bytes }],
    json: { text: { message_id, same_text } },
    removed: [`the text of ${message_id}`],
    notReached: [
      ...same_text.map((id) => `the message ${id}, which has the same text`),
      ...(peer === undefined ? [] : [`the node ${peer}, which has the text too`]),
    ],
    overwritten: true,
  }
}

async function emptyWal(): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const { wal_emptied } = await callAsOwner<CompactAnswer>('compact', {}, { wait: WAIT_SECONDS })
    if (wal_emptied || attempt === COMPACT_ATTEMPTS) return wal_emptied
    await sleep(COMPACT_PAUSE_MS)
  }
}

/** `database` is the one that the user has named, if any. */
export async function purge(
  database: string | undefined,
  message_id: string | undefined,
  index: number | undefined,
  options: PurgeOptions,
): Promise<void> {
  const { sha256, dryRun: dry_run } = options
  const { files } = await callAsOwner<DaemonFilesAnswer>('daemon_files')
  if (database !== undefined && !servesDatabase(files, database)) {
    throw new XmsgError(
      'conflict',
      `the daemon that answers serves ${files.database}, not ${database}; name the other's sockets with XMSG_AGENT_SOCK`,
    )
  }
  const { contents, json, removed, notReached, overwritten } = options.text
    ? await removeText(message_id!, dry_run)
    : await removeFiles({ message_id, index, sha256, dry_run })
  const hashes = [...new Set(contents.map(({ sha256 }) => sha256))]
  if (!dry_run) await forgetReadersCopies(hashes, options.text ? message_id : undefined)
  const isErased = !dry_run && (await emptyWal()) && overwritten

  const kept = await keptCopies(contents).then(
    (paths) => paths.map((path) => `the kept copy ${path}`),
    (error: unknown) => [
      `copies in sessions and memory, which could not all be looked at (${messageOf(error)})`,
    ],
  )
  const not_reached = [
    ...notReached,
    ...kept,
    ...replacedFolders(files.database).map((folder) => `${folder}, which a restore has set aside`),
    'if an earlier release stored it, pieces in unused parts of the database; `backup` and then `restore` clear those',
    "backups, agents' conversations, and copies that were saved elsewhere or packed into another file",
  ]
  const lines = [
    ...removed.map((what) => `${dry_run ? 'would purge' : 'purged'} ${what}`),
    'Not reached:',
    ...not_reached.map((what) => `  ${what}`),
  ]
  await report(
    options,
    { status: 'ok', dry_run: dry_run === true, ...json, not_reached },
    lines.map(oneLine).join('\n'),
  )
  if (!dry_run && !isErased) throw notErased()
}
