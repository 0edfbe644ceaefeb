import type { Command } from 'commander'
import { hasCode } from '../../client/transports/errors.js'
import type { Client } from '../../client/types.js'
import type { Extracted } from '../../session/types.js'
import { MAX_CHARACTER_BYTES } from '../../utilities/utf8.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { callerOptions, type CallerOptions, closingSignal, interruptible, withClient } from '../caller.js'
import {
  type MessageFile,
  namedFiles,
  saveFiles,
  type SaveOptions,
  savingOptions,
  STDOUT,
  writeToStdout,
} from '../save.js'

interface GetOptions extends CallerOptions, SaveOptions {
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
    const listing = await client.listAttachments({ messageId, cursor })
    for (const { index, attachment } of listing.attachments) refs[index] = attachment
    cursor = listing.cursor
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

/** Undefined for a file that is no archive, unless that very file was asked for. */
async function extractFile(
  client: Client,
  { messageId, index }: MessageFile,
  { output = '.', member }: GetOptions,
  { into, isNamed }: { into: boolean; isNamed: boolean },
): Promise<Extracted | undefined> {
  try {
    return await client.extract({ messageId, index, member, signal: closingSignal(client) }, output, { into })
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
  const refs = await refsOf(client, messageId)
  const files = namedFiles(messageId, refs).filter((file) => index === undefined || file.index === index)
  if (files.length === 0) await explainMissing(client, messageId, index ?? 0, refs.length)
  const byIndex = index !== undefined
  const unpack = (file: MessageFile, into: boolean): Promise<Extracted | undefined> =>
    extractFile(client, file, options, { into, isNamed: byIndex })
  await saveFiles(client, files, { ...options, byIndex, unpack: options.extract ? unpack : undefined })
}

export function define(program: Command): void {
  const command = savingOptions(program.command('get').description("download a message's files"))
    .option('--extract', 'unpack each archive into a new folder, and each lone gzip into a file')
    .option('--member <path>', 'with --extract: only this folder of the archive')
  callerOptions(command).action((messageId: string, index: number | undefined, options: GetOptions) => {
    if (options.member !== undefined && !options.extract) command.error('error: --member goes with --extract')
    if (options.extract && (options.force || options.output === STDOUT))
      command.error('error: --extract makes a new folder, so it goes with neither --force nor -o -')
    const get = async (client: Client): Promise<void> => {
      if (options.output === STDOUT) return writeToStdout(client, messageId, index!)
      const interrupted = await interruptible(client, () => save(client, messageId, index, options))
      if (interrupted) process.exitCode = interrupted
    }
    return withClient(options, get, { reconnect: true })
  })
}
