import { lstat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { Command } from 'commander'
import { hasCode } from '../../client/transports/errors.js'
import { anyArrives } from '../../client/messages/messages.js'
import type { Client, Message } from '../../client/types.js'
import { pause } from '../../client/transports/waiting.js'
import { XmsgError } from '../../wire/errors.js'
import { normaliseName } from '../../wire/names.js'
import { callerOptions, type CallerOptions, interruptible, report, warn, withClient } from '../caller.js'
import { namedFiles, reportUnsaved, saveFile } from '../save.js'
import { seconds } from '../values.js'

interface InboxOptions extends CallerOptions {
  wait: number
  follow?: boolean
  save?: string
}

/** With --follow, a message that was left queued is tried again once nothing has come for this long. */
const RETRY_AFTER_SECONDS = 300

/** Saves what can be had. A file that is lost for good is only reported, or it would hold its message for ever. */
async function saveFiles(
  client: Client,
  { messageId, attachments }: Message,
  dir: string,
): Promise<string[]> {
  const folder = resolve(dir, normaliseName(messageId))
  if ((await lstat(folder).catch(() => undefined))?.isSymbolicLink()) {
    throw new XmsgError('conflict', `${folder} is a symlink; remove it, or give --save another folder`)
  }
  const saved: string[] = []
  for (const file of namedFiles(messageId, attachments)) {
    const path = join(folder, file.name)
    try {
      await saveFile(client, file, path)
      saved.push(path)
    } catch (error) {
      if (!hasCode(error, 'gone', 'not_found', 'integrity')) throw error
      reportUnsaved(file, error)
    }
  }
  return saved
}

async function receive(client: Client, message: Message, options: InboxOptions): Promise<void> {
  const { messageId, fromName, text, attachments, envelope, inReplyTo } = message
  const saved = options.save === undefined ? undefined : await saveFiles(client, message, options.save)
  await report(
    options,
    { message_id: messageId, from_name: fromName, in_reply_to: inReplyTo, text, attachments, saved },
    [envelope, '', ...(saved?.length ? [...saved.map((path) => `saved ${path}`), ''] : [])].join('\n'),
  )
  await message.ack()
}

/** A message whose files are on a node that is away stays queued, and does not hold up those behind it. */
async function takeAll(client: Client, wait: number, options: InboxOptions): Promise<void> {
  for await (const message of client.messages({ wait })) {
    await receive(client, message, options).catch((error: unknown) => {
      if (!hasCode(error, 'peer_unreachable')) throw error
      warn(`${error.code}: message ${message.messageId} stays queued: ${error.detail}`)
      if (!options.follow) process.exitCode = 1
    })
  }
}

async function drain(client: Client, options: InboxOptions): Promise<void> {
  for (; options.follow; await pause()) await takeAll(client, RETRY_AFTER_SECONDS, options)
  // --wait is for the first message alone: once one has come, the command takes what is queued and ends.
  if (options.wait === 0 || (await anyArrives(client, options.wait))) await takeAll(client, 0, options)
}

export function define(program: Command): void {
  const command = program
    .command('inbox')
    .description('print and acknowledge the messages that are queued')
    .option('--wait <seconds>', 'how long to wait for a first message', seconds(), 0)
    .option('--follow', 'go on until interrupted')
    .option('--save <dir>', "save each message's files as DIR/MESSAGE_ID/NAME")
  callerOptions(command).action((options: InboxOptions) => {
    const take = async (client: Client): Promise<void> => {
      const interrupted = await interruptible(client, () => drain(client, options))
      // A signal is the ordinary end of --follow.
      if (interrupted && !options.follow) process.exitCode = interrupted
    }
    return withClient(options, take, { reconnect: options.follow || options.wait > 0 })
  })
}
