import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { pipeline } from 'node:stream/promises'
import type { Command } from 'commander'
import { hasCode } from '../../client/errors.js'
import type { Client } from '../../client/types.js'
import { systemCode, XmsgError } from '../../wire/errors.js'
import { MAX_CHARACTER_BYTES } from '../../wire/utf8.js'
import type { Ref } from '../../wire/types.js'
import { callerOptions, type CallerOptions, interruptible, report, withClient } from '../caller.js'
import { namedFiles, reportUnsaved, saveFile } from '../save.js'
import { printable } from '../terminal.js'
import { count } from '../values.js'

const STDOUT = '-'

interface GetOptions extends CallerOptions {
  output?: string
  force?: boolean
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

async function refsOf(client: Client, messageId: string): Promise<Ref[]> {
  if (!(await client.offers('listing'))) return probeRefs(client, messageId)
  const { attachments } = await client.listAttachments({ messageId })
  return attachments.toSorted((a, b) => a.index - b.index).map(({ attachment }) => attachment)
}

async function isFolder(path: string): Promise<boolean> {
  return path.endsWith('/') || ((await stat(path).catch(() => undefined))?.isDirectory() ?? false)
}

async function save(
  client: Client,
  messageId: string,
  index: number | undefined,
  options: GetOptions,
): Promise<void> {
  const { output = '.', force } = options
  const all = namedFiles(messageId, await refsOf(client, messageId))
  const files = all.filter((file) => index === undefined || file.index === index)
  if (files.length === 0) {
    const which =
      all.length === 0 ? 'no files' : `no file ${index}; give an index from 0 to ${all.length - 1}`
    throw new XmsgError('not_found', `message ${messageId} has ${which}`)
  }
  const intoFolder = index === undefined || (await isFolder(output))
  for (const file of files) {
    const path = intoFolder ? resolve(output, file.name) : resolve(output)
    try {
      await saveFile(client, file, path, { replace: force })
    } catch (error) {
      if (!hasCode(error, 'gone', 'not_found', 'integrity', 'conflict')) throw error
      reportUnsaved(file, error)
      continue
    }
    const json = { message_id: messageId, index: file.index, attachment: file.attachment, saved: path }
    await report(options, json, `saved ${path}`)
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
  callerOptions(command).action((messageId: string, index: number | undefined, options: GetOptions) => {
    if (options.output !== STDOUT) {
      return withClient(options, async (client) => {
        const interrupted = await interruptible(client, () => save(client, messageId, index, options))
        if (interrupted) process.exitCode = interrupted
      })
    }
    if (index === undefined) command.error('error: -o - takes one file: add its index, such as 0')
    if (options.json) command.error('error: -o - and --json both want standard output; leave one out')
    return withClient(options, (client) => writeToStdout(client, messageId, index))
  })
}
