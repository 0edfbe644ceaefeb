// What `send` and `reply` share: the text and files of a message.
import type { Command } from 'commander'
import type { Client, Content } from '../client/types.js'
import { XmsgError } from '../wire/errors.js'
import { openLocalFile } from '../platform/local-file.js'
import { normaliseName } from '../wire/names.js'
import type { Ref } from '../wire/types.js'
import { callerOptions, type CallerOptions, describeFile, withClient } from './caller.js'
import { withProgress } from './progress.js'

const STDIN = '-'

export interface OutgoingOptions extends CallerOptions {
  message?: string
  name?: string
  key?: string
}

interface OutgoingFile {
  path: string
  name: string
  /** Unknown for standard input. */
  size?: number
}

export function outgoingOptions(command: Command): Command {
  return callerOptions(
    command
      .argument('[file...]', 'files to attach; - is standard input, and needs --name')
      .option('-m, --message <text>', "the message's text (default: the files' names)")
      .option('--name <name>', 'the name for standard input, or for the only file')
      .option('--key <key>', 'an idempotency key: the same call again sends nothing twice'),
  )
}

function wrongCall(paths: string[], { message, name }: OutgoingOptions): string | undefined {
  const fromStdin = paths.filter((path) => path === STDIN).length
  if (paths.length === 0 && !message) return 'nothing to send: give a file, or a text with -m'
  if (fromStdin > 1) return 'standard input (-) can be attached only once'
  if (fromStdin === 1 && name === undefined) return 'standard input (-) needs a name: add --name NAME'
  if (fromStdin === 0 && name !== undefined && paths.length !== 1) {
    return '--name is for standard input (-), or for the only file'
  }
  return undefined
}

async function inspect(path: string, name: string = path): Promise<OutgoingFile> {
  if (path === STDIN) return { path, name: normaliseName(name) }
  const { handle, size } = await openLocalFile(path)
  await handle.close()
  return { path, name: normaliseName(name), size }
}

/** Refuses before the first upload what the daemon would refuse after the last. */
async function checkLimits(client: Client, files: OutgoingFile[]): Promise<void> {
  const limits = (await client.offers('limits')) ? await client.limits() : undefined
  if (limits && files.length > limits.max_attachments_per_message) {
    throw new XmsgError(
      'bad_request',
      `${files.length} files are more than the daemon's --max-attachments-per-message of ` +
        `${limits.max_attachments_per_message}; send several messages, or an archive`,
    )
  }
  const { checkFileSize } = await import('../client/upload.js')
  for (const { name, size = 0 } of files) checkFileSize(name, size, limits)
}

/** Stages the files in order, and hands the message to `deliver`. If one file fails, no message goes. */
export async function withContent(
  command: Command,
  paths: string[],
  deliver: (client: Client, content: Required<Pick<Content, 'attachments'>> & Content) => Promise<void>,
): Promise<void> {
  const options = command.opts<OutgoingOptions>()
  const fault = wrongCall(paths, options)
  if (fault) command.error(`error: ${fault}`)
  const files: OutgoingFile[] = []
  for (const path of paths) {
    files.push(await inspect(path, path === STDIN || paths.length === 1 ? options.name : undefined))
  }

  await withClient(options, async (client) => {
    await checkLimits(client, files)
    const attachments: Ref[] = []
    for (const { path, name, size } of files) {
      const source = path === STDIN ? { data: process.stdin } : { path }
      const upload = withProgress(name, size, (onProgress) => client.attach({ ...source, name, onProgress }))
      // A pipe that stays open would keep a failed command alive.
      attachments.push(await upload.finally(() => source.data?.destroy()))
    }
    const text = options.message || attachments.map(({ name }) => name).join(', ')
    await deliver(client, { text, attachments, idempotencyKey: options.key })
  })
}

export function listFiles(attachments: Ref[]): string {
  return attachments.map((ref, index) => `\n  ${index}: ${describeFile(ref)}`).join('')
}
