// What `send` and `reply` share: the text and files of a message.
import type { Command } from 'commander'
import type { Client, Content } from '../client/types.js'
import type { Entry } from '../outgoing/entries.js'
import { remarksOn } from '../outgoing/remarks.js'
import type { StagedFile } from '../outgoing/stage.js'
import type { Ref } from '../wire/types.js'
import {
  callerOptions,
  type CallerOptions,
  describeFile,
  OwnRefusal,
  report,
  warn,
  withClient,
} from './caller.js'
import { withProgress } from './progress.js'

const STDIN = '-'

interface OutgoingOptions extends CallerOptions {
  message?: string
  name?: string
  key?: string
}

interface Delivered {
  /** The id that the files belong to. */
  messageId: string | null
  /** The result, for `--json` and as text. */
  fields: object
  text: string
}

export function outgoingOptions(command: Command): Command {
  return callerOptions(
    command
      .argument('[file...]', 'files, or folders to zip; - is standard input, and needs --name')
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

/** The flags with which another command is the same agent as this one, quoted for a shell. */
function sameCaller({ as, session, stateDir }: CallerOptions): string {
  const quoted = (text: string): string =>
    /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`
  return Object.entries({ as, session, 'state-dir': stateDir })
    .map(([flag, value]) => (value ? ` --${flag} ${quoted(value)}` : ''))
    .join('')
}

async function stageFiles(client: Client, paths: string[], { name }: OutgoingOptions): Promise<StagedFile[]> {
  if (paths.length === 0) return []
  const entries = paths.map((path): Entry =>
    path === STDIN
      ? { name: name!, data: process.stdin }
      : { path, name: paths.length === 1 ? name : undefined },
  )
  try {
    return await client.stage(entries, {
      watch: withProgress,
      explain: (error, index) =>
        error.code === 'denied' ? new OwnRefusal('denied', `${paths[index]}: ${error.detail}`) : error,
    })
  } finally {
    // A pipe that stays open would keep a failed command alive.
    if (paths.includes(STDIN)) process.stdin.destroy()
  }
}

function listFiles(attachments: Ref[]): string {
  return attachments.map((ref, index) => `\n  ${index}: ${describeFile(ref)}`).join('')
}

/** Stages the files in order, hands the message to `deliver`, and reports. If one file fails, no message goes. */
export async function withContent(
  command: Command,
  paths: string[],
  deliver: (client: Client, content: Content) => Promise<Delivered>,
): Promise<void> {
  const options = command.opts<OutgoingOptions>()
  const fault = wrongCall(paths, options)
  if (fault) command.error(`error: ${fault}`)

  await withClient(options, async (client) => {
    const files = await stageFiles(client, paths, options)
    const attachments = files.map(({ ref }) => ref)
    const text = options.message || attachments.map(({ name }) => name).join(', ')
    const delivered = await deliver(client, { text, attachments, idempotencyKey: options.key })

    // The message has gone, so a daemon that stops just now must not fail the command.
    const canRevoke =
      files.some(({ looksSecret }) => looksSecret) && (await client.offers('revoke').catch(() => true))
    const { warnings, leftOut } = remarksOn(files, {
      remedy: (index) =>
        canRevoke
          ? `; to take it back: xmsg-attachments revoke ${delivered.messageId} ${index}${sameCaller(options)}`
          : "; this daemon can't take it back",
    })
    for (const entry of leftOut) warn(`left out of ${entry}`)
    for (const warning of warnings) warn(`warning: ${warning}`)
    const notes = {
      left_out: leftOut.length > 0 ? leftOut : undefined,
      warning: warnings.join('\n') || undefined,
    }
    await report(
      options,
      { status: 'ok', ...delivered.fields, ...notes },
      delivered.text + listFiles(attachments),
    )
  })
}
