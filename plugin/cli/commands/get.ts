import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { pipeline } from 'node:stream/promises'
import type { Command } from 'commander'
import { hasCode } from '../../client/errors.js'
import type { Client } from '../../client/types.js'
import type { Extracted } from '../../session/types.js'
import { systemCode, XmsgError } from '../../wire/errors.js'
import { MAX_CHARACTER_BYTES } from '../../wire/utf8.js'
import type { Ref } from '../../wire/types.js'
import { callerOptions, type CallerOptions, interruptible, report, withClient } from '../caller.js'
import { type MessageFile, namedFiles, reportUnsaved, saveFile, warnOfUnpacked } from '../save.js'
import { printable } from '../terminal.js'
import { count } from '../values.js'

const STDOUT = '-'

interface GetOptions extends CallerOptions {
  output?: string
  force?: boolean
  extract?: boolean
  member?: string
}

/** A baseline daemon can't list a message's files, so each index is read until one is not found. */
async function probeRefs(client: Client, messageId: string): Promise<Ref[]> {
  const refs: Ref[] = []
  for (;;) {
    try {
      const page = await client.readAttachment({ messageId, index: refs.length, length: MAX_CHARACTER_BYTES })
      refs.push(page.attachment)
    } catch (error) {
      if (refs.length > 0 && hasCode(error, 'not_found')) return refs
      throw error
    }
  }
}

/** The Refs by index, with a gap where a file was revoked. */
async function refsOf(client: Client, messageId: string): Promise<Ref[]> {
  if (!(await client.offers('listing'))) return probeRefs(client, messageId)
  const refs: Ref[] = []
  let cursor: string | undefined
  do {
    const page = await client.listAttachments({ messageId, cursor })
    for (const { index, attachment } of page.attachments) refs[index] = attachment
    cursor = page.cursor
  } while (cursor !== undefined)
  return refs
}

/** A list leaves out a revoked file, and a read of it says so. */
async function explainMissing(
  client: Client,
  messageId: string,
  index: number,
  count: number,
): Promise<never> {
  await client.readAttachment({ messageId, index, length: MAX_CHARACTER_BYTES }).catch((error: unknown) => {
    if (!hasCode(error, 'not_found')) throw error
  })
  const which = count === 0 ? 'no files' : `no file ${index}; give an index from 0 to ${count - 1}`
  throw new XmsgError('not_found', `message ${messageId} has ${which}`)
}

async function isFolder(path: string): Promise<boolean> {
  return path.endsWith('/') || ((await stat(path).catch(() => undefined))?.isDirectory() ?? false)
}

/** Undefined for a file that is no archive, unless that very file was asked for. */
async function extractFile(
  client: Client,
  { messageId, index }: MessageFile,
  { output = '.', member }: GetOptions,
  { into, isNamed }: { into: boolean; isNamed: boolean },
): Promise<Extracted | undefined> {
  const closing = new AbortController()
  void client.closed.then(() => closing.abort())
  try {
    return await client.extract({ messageId, index, member, signal: closing.signal }, output, { into })
  } catch (error) {
    if (isNamed || ((error as Error).cause as Error | undefined)?.name !== 'NotAnArchive') throw error
    return undefined
  }
}

async function save(
  client: Client,
  messageId: string,
  index: number | undefined,
  options: GetOptions,
): Promise<void> {
  const { output = '.', force } = options
  const refs = await refsOf(client, messageId)
  const files = namedFiles(messageId, refs).filter((file) => index === undefined || file.index === index)
  if (files.length === 0) await explainMissing(client, messageId, index ?? 0, refs.length)
  const intoFolder = index === undefined || (await isFolder(output))
  for (const file of files) {
    const path = intoFolder ? resolve(output, file.name) : resolve(output)
    let extracted: Extracted | undefined
    try {
      if (options.extract)
        extracted = await extractFile(client, file, options, {
          into: intoFolder,
          isNamed: index !== undefined,
        })
      if (!extracted) await saveFile(client, file, path, { replace: force })
    } catch (error) {
      if (!hasCode(error, 'gone', 'not_found', 'integrity', 'conflict', 'peer_unreachable')) throw error
      reportUnsaved(file, error)
      continue
    }
    const saved = extracted?.path ?? path
    if (extracted) warnOfUnpacked(extracted)
    const json = {
      message_id: messageId,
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

async function writeToStdout(client: Client, messageId: string, index: number): Promise<void> {
  const { body } = await client.download({ messageId, index })
  try {
    await pipeline(process.stdout.isTTY ? escaped(body.setEncoding('utf8')) : body, process.stdout, {
      end: false,
    })
  } catch (error) {
    // A reader such as `head` has seen enough.
    if (systemCode(error) !== 'EPIPE') throw error
  }
}

export function define(program: Command): void {
  const command: Command = program
    .command('get')
    .description("download a message's files")
    .argument('<message-id>', 'the message or reply')
    .argument('[index]', 'one file, counted from 0 (default: all)', count())
    .option('-o, --output <path>', 'a folder (default: this one); with an index also a file, or - for stdout')
    .option('--force', 'replace a file that holds other bytes')
    .option('--extract', 'unpack each archive into a new folder, and each lone gzip into a file')
    .option('--member <path>', 'with --extract: only this folder of the archive')
  callerOptions(command).action((messageId: string, index: number | undefined, options: GetOptions) => {
    if (options.member !== undefined && !options.extract) command.error('error: --member goes with --extract')
    if (options.extract && (options.force || options.output === STDOUT))
      command.error('error: --extract makes a new folder, so it goes with neither --force nor -o -')
    if (options.output !== STDOUT) {
      const saveAll = async (client: Client): Promise<void> => {
        const interrupted = await interruptible(client, () => save(client, messageId, index, options))
        if (interrupted) process.exitCode = interrupted
      }
      return withClient(options, saveAll, { reconnect: true })
    }
    if (index === undefined) command.error('error: -o - takes one file: add its index, such as 0')
    if (options.json) command.error('error: -o - and --json both want standard output; leave one out')
    return withClient(options, (client) => writeToStdout(client, messageId, index), { reconnect: true })
  })
}
