// Unpacks an archive into a new folder, in memory or at a path that a user names. And lends what is inside a file to
// whoever sends it on.
import { existsSync } from 'node:fs'
import { lstat, mkdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { checkText, quoted } from '../argument-checks.js'
import { describeLeftOut } from '../outgoing/left-out.js'
import { writeWholeFile } from '../platform/whole-file.js'
import { putFolderInPlace, withTemporaryFolder } from '../platform/whole-folder.js'
import { messageOf, systemCode } from '../utilities/thrown.js'
import { Unreadable } from '../views/tree.js'
import { type ArchiveContents, NotAnArchive, unpack, type Unpacked } from '../views/unpacking.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { normaliseName } from '../wire/names.js'
import type { Source } from './source.js'
import type { Extracted } from './types.js'
import type { Viewing } from './viewing.js'

/** Where a file's contents go. Each method gets the name to use if the caller gave only a folder. */
export interface Destination {
  folder(name: string, contents: ArchiveContents, signal?: AbortSignal): Promise<{ path: string }>
  file(name: string, chunks: AsyncIterable<Uint8Array>): Promise<{ path: string }>
}

export interface UnpackRequest {
  member?: string | null
  signal?: AbortSignal
}

function withUnpacked<T>(
  viewing: Viewing,
  source: Source,
  { member, signal }: UnpackRequest,
  use: (unpacked: Unpacked) => Promise<T>,
): Promise<T> {
  const inner = member === undefined || member === null ? undefined : checkText('member', member)
  return viewing
    .withFile(source, async (file) => use(await unpack(file, inner)), signal)
    .catch((error: unknown) => {
      if (!(error instanceof Unreadable)) throw error
      const detail = `${quoted(inner ?? source.record.name)} can't be unpacked. ${error.message.replace(/\.$/, '')}`
      throw new XmsgError('bad_request', detail, { cause: error })
    })
}

export function withContents<T>(
  viewing: Viewing,
  source: Source,
  use: (contents: ArchiveContents) => Promise<T>,
): Promise<T> {
  return withUnpacked(viewing, source, {}, (unpacked) => {
    if ('file' in unpacked) throw new NotAnArchive('It is one compressed file, and not an archive.')
    return use(unpacked.archive)
  })
}

/** `site.tar.gz` gives `site`. */
function folderName(archive: string): string {
  try {
    return normaliseName(archive.replace(/\/+$/, '').replace(/(?<=[^/])(\.tar)?\.\w+$/i, '')).replace(
      /^\.git[. ]*$/i,
      'git',
    )
  } catch {
    return 'unpacked'
  }
}

export function extract(
  viewing: Viewing,
  source: Source,
  request: UnpackRequest,
  destination: Destination,
): Promise<Extracted> {
  return withUnpacked(viewing, source, request, async (unpacked) => {
    const warning = unpacked.notes.length > 0 ? { warning: unpacked.notes.join(' ') } : {}
    if ('file' in unpacked) {
      const { file } = unpacked
      return {
        ...(await destination.file(normaliseName(file.name), file.chunks())),
        size: file.size,
        files: 1,
        ...warning,
      }
    }
    const { files, leftOut } = unpacked.archive
    return {
      ...(await destination.folder(
        folderName(request.member || source.record.name),
        unpacked.archive,
        request.signal,
      )),
      size: files.reduce((sum, { size }) => sum + size, 0),
      files: files.length,
      ...(leftOut.size > 0 && { left_out: describeLeftOut(leftOut) }),
      ...warning,
    }
  })
}

/** A new file or folder at `path`, or with `isParent` in that folder. */
export function localDestination(path: string, isParent: boolean): Destination {
  async function write(name: string, work: (target: string) => Promise<void>): Promise<{ path: string }> {
    const target = isParent ? join(path, name) : path
    const taken = new XmsgError('conflict', `${target} exists already; move it away, or name another place`)
    if (await lstat(target).catch(() => undefined)) throw taken
    try {
      await work(target)
      return { path: target }
    } catch (error) {
      if (systemCode(error) === 'EEXIST') throw taken
      if (error instanceof Unreadable || toXmsgError(error).code !== 'internal') throw error
      throw new XmsgError(
        'bad_request',
        `cannot unpack to ${target} (${messageOf(error)}); choose another place`,
      )
    }
  }
  return {
    folder: (name, contents, signal) =>
      write(name, (target) => {
        // The folders on the way are made last, so that a failure leaves none.
        let nearest = dirname(target)
        while (!existsSync(nearest)) nearest = dirname(nearest)
        const move = (temporary: string): Promise<void> =>
          mkdir(dirname(target), { recursive: true }).then(() => putFolderInPlace(temporary, target))
        return withTemporaryFolder(nearest, contents, move, { signal })
      }),
    file: (name, chunks) =>
      write(name, (target) =>
        mkdir(dirname(target), { recursive: true }).then(() => writeWholeFile(target, chunks)),
      ),
  }
}
