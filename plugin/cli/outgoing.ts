// What `send` and `reply` share: the text and files of a message.
import type { Command } from 'commander'
import type { Client, Content, StagingOptions } from '../client/types.js'
import type { Entry } from '../outgoing/entries.js'
import { remarksOn } from '../outgoing/remarks.js'
import type { SecretsRule } from '../outgoing/secrets.js'
import type { StagedFile } from '../outgoing/stage.js'
import type { XmsgError } from '../wire/errors.js'
import type { Ref } from '../wire/types.js'
import {
  callerOptions,
  closingSignal,
  type CallerOptions,
  describeFile,
  interruptible,
  OwnRefusal,
  report,
  warn,
  withClient,
} from './caller.js'
import { withProgress } from './progress.js'
import { count, repeated, secretsOption } from './values.js'

const STDIN = '-'

interface OutgoingOptions extends CallerOptions {
  message?: string
  name?: string
  key?: string
  project?: string[]
  since?: string
  forward?: string
  index?: number
  member?: string
  compress?: boolean
  secrets?: SecretsRule
}

type Destination = Pick<StagingOptions, 'to' | 'replyTo'>

export interface Delivered {
  /** The ids that the files belong to. */
  messageIds: (string | null)[]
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
      .option('--project <dir>', 'what git sees in this folder, as a zip (repeatable)', repeated)
      .option(
        '--since <commit-or-id>',
        'with --project: a patch from this commit, or from an archive that you received',
      )
      .option('--forward <message-id>', "this message's files, without an upload")
      .option('--index <n>', 'with --forward: only this file, counted from 0', count())
      .option('--member <path>', 'with --forward: only this file inside the archive')
      .option('--compress', "send a file that is over the daemon's limit as NAME.gz")
      .addOption(secretsOption())
      .option('--key <key>', 'an idempotency key: the same call again sends nothing twice'),
  )
}

function wrongCall(paths: string[], options: OutgoingOptions): string | undefined {
  const { message, name, project = [], since, forward, index, member } = options
  const fromStdin = paths.filter((path) => path === STDIN).length
  const entries = paths.length + project.length + (forward === undefined ? 0 : 1)
  if (since !== undefined && project.length !== 1) return '--since goes with one --project'
  if ((index ?? member) !== undefined && forward === undefined)
    return '--index and --member go with --forward'
  if (entries === 0 && !message) return 'nothing to send: give a file, or a text with -m'
  if (fromStdin > 1) return 'standard input (-) can be attached only once'
  if (fromStdin === 1 && name === undefined) return 'standard input (-) needs a name: add --name NAME'
  if (fromStdin === 0 && name !== undefined && entries !== 1) {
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

function entriesOf(paths: string[], options: OutgoingOptions): Entry[] {
  const { name, project = [], since, forward, index, member } = options
  const entries: Entry[] = [
    ...paths.map((path) => (path === STDIN ? { name: name!, data: process.stdin } : { path })),
    ...project.map((folder) => ({ project: folder, since })),
    ...(forward === undefined ? [] : [{ messageId: forward, index, member }]),
  ]
  return entries.length === 1 && name !== undefined ? [{ ...entries[0]!, name }] : entries
}

async function stageFiles(
  client: Client,
  paths: string[],
  options: OutgoingOptions,
  destination: Destination,
): Promise<StagedFile[]> {
  const entries = entriesOf(paths, options)
  if (entries.length === 0) return []
  const { compress, secrets, project = [] } = options
  function explain(error: XmsgError, index: number): XmsgError {
    const path = [...paths, ...project][index]
    return error.code === 'denied' && path ? new OwnRefusal('denied', `${path}: ${error.detail}`) : error
  }
  try {
    const signal = options.since === undefined ? undefined : closingSignal(client)
    return await client.stage(entries, {
      ...destination,
      compress,
      secrets,
      signal,
      watch: withProgress,
      explain,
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
  destination: Destination,
  deliver: (client: Client, content: Content) => Promise<Delivered>,
): Promise<void> {
  const options = command.opts<OutgoingOptions>()
  const fault = wrongCall(paths, options)
  if (fault) command.error(`error: ${fault}`)

  async function send(client: Client): Promise<void> {
    const files = await stageFiles(client, paths, options, destination)
    const attachments = files.map(({ ref }) => ref)
    const text = options.message || attachments.map(({ name }) => name).join(', ')
    const delivered = await deliver(client, { text, attachments, idempotencyKey: options.key })

    // The message has gone, so a daemon that stops just now must not fail the command.
    const canRevoke = files.some(({ secret }) => secret) && (await client.offers('revoke').catch(() => true))
    const revoking = (index: number): string =>
      delivered.messageIds
        .map((id) => `xmsg-attachments revoke ${id} ${index}${sameCaller(options)}`)
        .join('; ')
    const { warnings, leftOut, compressed } = remarksOn(files, {
      remedy: (index) =>
        `, and was sent; ${canRevoke ? `to take it back: ${revoking(index)}` : "this daemon can't take it back"}`,
    })
    for (const note of compressed) warn(note)
    for (const entry of leftOut) warn(`left out of ${entry}`)
    for (const warning of warnings) warn(`warning: ${warning}`)
    const notes = {
      compressed: compressed.length > 0 ? compressed : undefined,
      left_out: leftOut.length > 0 ? leftOut : undefined,
      warning: warnings.join('\n') || undefined,
    }
    await report(
      options,
      { status: 'ok', ...delivered.fields, ...notes },
      delivered.text + listFiles(attachments),
    )
  }

  // A patch is made in a temporary folder, which Ctrl-C must not leave behind.
  await withClient(options, async (client) => {
    if (options.since === undefined) return send(client)
    const interrupted = await interruptible(client, () => send(client))
    if (interrupted) process.exitCode = interrupted
  })
}
