// A whole folder, or what git sees in one, as a zip.
import { closeSync } from 'node:fs'
import { dirname } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { XmsgError } from '../wire/errors.js'
import type { OutgoingFile } from './file.js'
import { Folder, type OpenFile, readAt } from './folder.js'
import type { OpenOptions } from './guard.js'
import { describeLeftOut, type Reason, shownPath } from './left-out.js'
import { filteredPaths, ignoredPaths, listProject, openRepository, subfolderComment } from './repository.js'
import { looksSecret } from './secret-files.js'
import { SecretScanner } from './secret-shapes.js'
import { Secrets } from './secrets.js'
import { ZipWriter } from './zip.js'

/** A file up to this size is read and compressed in one step. */
const STEP_BYTES = 256 * 1024
/** A zip would take a backslash for a folder's end, and `C:` for a drive. U+FFFD stands for bytes that are not UTF-8. */
const UNFIT_NAME = /[\\\ufffd]|^[a-z]:/i
const FOLDER_MODE = 0o40755

interface Contents {
  files: string[]
  emptyFolders?: string[]
  comment?: string
}

function nothingToSend({ given, leftOut }: Folder, otherwise = ''): XmsgError {
  const [first] = describeLeftOut(leftOut, 1)
  const why = first ? `; all that it holds is left out, such as ${first}` : otherwise
  return new XmsgError('bad_request', `the folder ${given} has no file to send${why}`)
}

function openMember(folder: Folder, path: string): OpenFile | Reason | undefined {
  if (UNFIT_NAME.test(path)) return 'a name that a zip cannot hold'
  const stats = folder.stats(path)
  if (typeof stats !== 'object') return stats
  // Git still lists a file whose place a folder has taken.
  return stats.isDirectory() ? undefined : folder.open(path, stats, STEP_BYTES)
}

function* chunksOf({ fd, size, head }: OpenFile, scanner: SecretScanner): Generator<Buffer> {
  for (let chunk = head, at = 0; chunk.length > 0; chunk = readAt(fd, at, Math.min(size - at, STEP_BYTES))) {
    scanner.push(chunk)
    at += chunk.length
    yield chunk
  }
}

async function* zipOf(
  folder: Folder,
  { files, emptyFolders = [], comment }: Contents,
  secrets: Secrets,
): AsyncGenerator<Buffer> {
  const zip = new ZipWriter()
  let isEmpty = true
  let readBytes = 0
  for (const path of files) {
    const file = openMember(folder, path)
    if (typeof file === 'string') folder.leftOut.set(path, file)
    if (typeof file !== 'object') continue
    isEmpty = false
    const mode = file.executable ? 0o100755 : 0o100644
    const scanner = new SecretScanner()
    try {
      if (file.head.length < file.size) {
        yield* zip.addStream(path, mode, file.size, chunksOf(file, scanner))
        secrets.add(path, scanner.end())
      } else {
        zip.add(path, mode, file.head)
        secrets.add(path, scanner.end(file.head))
      }
    } finally {
      closeSync(file.fd)
    }
    if ((readBytes += file.size + path.length) < STEP_BYTES) continue
    readBytes = 0
    yield zip.take()
    await nextTurn()
  }
  if (isEmpty) throw nothingToSend(folder)
  for (const path of emptyFolders) {
    if (UNFIT_NAME.test(path)) folder.leftOut.set(path, 'a name that a zip cannot hold')
    else zip.add(`${path}/`, FOLDER_MODE)
  }
  yield zip.end(comment)
}

function zipped(folder: Folder, contents: Contents): OutgoingFile {
  const secrets = new Secrets()
  // The order depends on the paths alone.
  contents.files.sort()
  return {
    name: `${folder.name}.zip`,
    chunks: () => zipOf(folder, contents, secrets),
    leftOut: folder.leftOut,
    secrets,
    close: () => Promise.resolve(),
  }
}

function ignoredWarning({ leftOut, name }: Folder, ignored: string[]): string | undefined {
  const sent = ignored.filter((path) => !leftOut.has(path.replace(/\/$/, '')) && !looksSecret(path))
  if (sent.length === 0) return undefined
  const more = sent.length > 3 ? ` and ${sent.length - 3} more` : ''
  return (
    `${name} holds files that git ignores (${sent.slice(0, 3).map(shownPath).join(', ')}${more}); ` +
    'to leave them out, send it as a project ({"project": DIR}, or --project DIR).'
  )
}

export async function openFolder(path: string, options: OpenOptions): Promise<OutgoingFile> {
  const folder = await Folder.at(path, options)
  const ignored = await ignoredPaths(folder)
  const { files, folders } = await folder.walk().catch((error: XmsgError) => {
    const advice = error.code === 'payload_too_large' && ignoredWarning(folder, ignored)
    throw advice ? new XmsgError(error.code, `${error.detail}. ${advice}`) : error
  })
  if (files.length === 0) throw nothingToSend(folder)
  const parents = new Set([...files, ...folders].map((entry) => dirname(entry)))
  return {
    ...zipped(folder, { files, emptyFolders: folders.filter((entry) => !parents.has(entry)).sort() }),
    // What is left out is known only as the files are read.
    get warning() {
      return ignoredWarning(folder, ignored)
    },
  }
}

export async function openProject(path: string, options: OpenOptions): Promise<OutgoingFile> {
  const folder = await Folder.at(path, options)
  const { git, subfolder } = await openRepository(folder)
  const { tracked, untracked } = await listProject(git, folder)
  const seen = [...tracked, ...untracked]
  folder.checkCount(seen.length)
  const filtered = await filteredPaths(git, seen)
  for (const file of filtered)
    if (folder.stats(file)) folder.leftOut.set(file, 'has a git filter, such as LFS or git-crypt')
  const files = seen.filter((file) => !filtered.has(file))
  if (files.length === 0)
    throw nothingToSend(folder, ': it is empty, or git ignores all of it; send it by its path')
  return zipped(folder, { files, comment: subfolderComment(subfolder) })
}
