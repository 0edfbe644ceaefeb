import { lstat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { Command } from 'commander'
import { hasCode } from '../../client/errors.js'
import type { Client, Message } from '../../client/types.js'
import { XmsgError } from '../../wire/errors.js'
import { normaliseName } from '../../wire/names.js'
import { callerOptions, type CallerOptions, interruptible, report, withClient } from '../caller.js'
import { namedFiles, reportUnsaved, saveFile } from '../save.js'
import { seconds } from '../values.js'

interface InboxOptions extends CallerOptions {
  wait: number
  follow?: boolean
  save?: string
}

/**
 * Saves what can be had. A file that is lost, or whose node is away, is reported, so that it does not hold up the
 * messages behind it. Any other failure leaves the message queued.
 */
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
      if (!hasCode(error, 'gone', 'not_found', 'integrity', 'peer_unreachable')) throw error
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

async function drain(client: Client, options: InboxOptions): Promise<void> {
  // --wait is for the first message alone: once one has come, the command takes what is queued and ends.
  for await (const message of client.messages({ wait: options.wait })) {
    await receive(client, message, options)
    break
  }
  for await (const message of client.messages({ wait: options.follow ? Infinity : 0 })) {
    await receive(client, message, options)
  }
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
