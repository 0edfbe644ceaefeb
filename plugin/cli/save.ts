// Puts a message's files on the local disk.
import { createReadStream, type Stats } from 'node:fs'
import { lstat, mkdir, stat } from 'node:fs/promises'
import { dirname, extname, resolve } from 'node:path'
import type { Readable } from 'node:stream'
import type { Command } from 'commander'
import { hasCode } from '../client/transports/errors.js'
import type { Extracted } from '../session/types.js'
import { hashOf } from '../utilities/hash.js'
import { messageOf, systemCode } from '../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import { normaliseName } from '../wire/names.js'
import { writeWholeFile } from '../platform/whole-file.js'
import type { Ref } from '../wire/types.js'
import { report, warn } from './caller.js'
import { withProgress } from './progress.js'
import { printable, printPieces } from './terminal.js'
import { count } from './values.js'

/** A client, or the owner's view of the store. A body fails, instead of ending, if it does not match its hash. */
export interface Downloader {
  download(file: { messageId: string; index: number }): Promise<{ body: Readable }>
}

export interface SaveOptions {
  output?: string
  force?: boolean
  json?: boolean
}

export const STDOUT = '-'

export interface MessageFile {
  messageId: string
  index: number
  attachment: Ref
}

/**
 * A message's files, each with a safe name of its own: a repeated name gets `-INDEX` before its extension.
 * `refs` has a gap where a file was revoked.
 */
export function namedFiles(messageId: string, refs: (Ref | undefined)[]): (MessageFile & { name: string })[] {
  const files = refs.flatMap((attachment, index) =>
    attachment ? [{ messageId, index, attachment, name: normaliseName(attachment.name) }] : [],
  )
  const taken = new Set(files.map(({ name }) => name))
  const seen = new Set<string>()
  for (const file of files) {
    if (seen.has(file.name)) {
      const extension = extname(file.name)
      while (taken.has(file.name)) {
        file.name = `${file.name.slice(0, file.name.length - extension.length)}-${file.index}${extension}`
      }
      taken.add(file.name)
    }
    seen.add(file.name)
  }
  return files
}

/** Whether `path` holds the file already. Throws if something is there that may not be replaced. */
async function isSaved(path: string, { size, sha256 }: Ref, replace: boolean): Promise<boolean> {
  const stats: Stats | undefined = await lstat(path).catch(() => undefined)
  if (!stats) return false
  if (!stats.isFile()) {
    throw new XmsgError('conflict', `${path} is a symlink, a folder or a device; save under another name`)
  }
  if (stats.size === size && (await hashOf(createReadStream(path))) === sha256) return true
  if (replace) return false
  throw new XmsgError(
    'conflict',
    `${path} holds other bytes; move it away, or replace it with \`get --force\``,
  )
}

async function* reporting(
  body: AsyncIterable<Buffer>,
  onProgress: (bytes: number) => void,
): AsyncGenerator<Buffer> {
  let bytes = 0
  for await (const chunk of body) {
    yield chunk
    onProgress((bytes += chunk.length))
  }
}

/** Downloads a file to `path`, where it appears only once it has matched its hash. */
export async function saveFile(
  client: Downloader,
  { messageId, index, attachment }: MessageFile,
  path: string,
  { replace = false } = {},
): Promise<void> {
  try {
    if (await isSaved(path, attachment, replace)) return
    const { body } = await client.download({ messageId, index })
    await mkdir(dirname(path), { recursive: true })
    await withProgress(attachment.name, attachment.size, (onProgress) =>
      writeWholeFile(path, reporting(body, onProgress), { replace }),
    )
  } catch (error) {
    // Another process may have saved the same file meanwhile.
    if (systemCode(error) === 'EEXIST' && (await isSaved(path, attachment, replace))) return
    if (error instanceof XmsgError || toXmsgError(error).code !== 'internal') throw toXmsgError(error)
    throw new XmsgError('bad_request', `cannot save to ${path} (${messageOf(error)}); choose another place`)
  }
}

/** Tells of one file that was not saved. The command goes on, and fails at its end. */
export function reportUnsaved({ messageId, index, attachment }: MessageFile, error: XmsgError): void {
  warn(`${error.code}: file ${index} of ${messageId} (${attachment.name}) was not saved: ${error.detail}`)
  process.exitCode = 1
}

export function warnOfUnpacked({ left_out = [], warning }: Extracted): void {
  for (const entry of left_out) warn(`left out: ${entry}`)
  if (warning) warn(`warning: ${warning}`)
}

/** Undefined for a file that is to be saved as it is. */
type Unpack = (file: MessageFile, intoFolder: boolean) => Promise<Extracted | undefined>

async function isFolder(path: string): Promise<boolean> {
  return path.endsWith('/') || ((await stat(path).catch(() => undefined))?.isDirectory() ?? false)
}

/** Saves the files where `-o` says. Only one that was named by its index may be given a name of its own. */
export async function saveFiles(
  client: Downloader,
  files: ReturnType<typeof namedFiles>,
  options: SaveOptions & { byIndex: boolean; unpack?: Unpack },
): Promise<void> {
  const { output = '.', force, byIndex, unpack } = options
  const intoFolder = !byIndex || (await isFolder(output))
  for (const file of files) {
    const path = intoFolder ? resolve(output, file.name) : resolve(output)
    let extracted: Extracted | undefined
    try {
      extracted = await unpack?.(file, intoFolder)
      if (!extracted) await saveFile(client, file, path, { replace: force })
    } catch (error) {
      if (!hasCode(error, 'gone', 'not_found', 'integrity', 'conflict', 'peer_unreachable')) throw error
      reportUnsaved(file, error)
      continue
    }
    const saved = extracted?.path ?? path
    if (extracted) warnOfUnpacked(extracted)
    const json = {
      message_id: file.messageId,
      index: file.index,
      attachment: file.attachment,
      saved,
      ...extracted,
    }
    await report(options, json, `saved ${saved}`)
  }
}

async function* escaped(text: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const piece of text) yield printable(piece)
}

export async function writeToStdout(client: Downloader, messageId: string, index: number): Promise<void> {
  const { body } = await client.download({ messageId, index })
  await printPieces(process.stdout.isTTY ? escaped(body.setEncoding('utf8')) : body)
}

/** The operands and flags of a command that saves a message's files. */
export function savingOptions(command: Command): Command {
  return command
    .argument('<message-id>', 'the message or reply')
    .argument('[index]', 'one file, counted from 0 (default: all)', count())
    .option('-o, --output <path>', 'a folder (default: this one); with an index also a file, or - for stdout')
    .option('--force', 'replace a file that holds other bytes')
    .hook('preAction', () => {
      const { output, json } = command.opts<SaveOptions>()
      if (output !== STDOUT) return
      if (command.args.length < 2) command.error('error: -o - takes one file: add its index, such as 0')
      if (json) command.error('error: -o - and --json both want standard output; leave one out')
    })
}
