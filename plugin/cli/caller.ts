// What the commands that talk to a daemon share: who they are, and how they speak to the user.
import { constants } from 'node:os'
import { type Command, Option } from 'commander'
import { hasCode } from '../client/transports/errors.js'
import { sessionFromEnvironment } from '../client/identity/session-variables.js'
import type { Client, ConnectOptions } from '../client/types.js'
import { defaultStateDir } from '../platform/locations.js'
import { XmsgError } from '../wire/errors.js'
import type { Ref } from '../wire/types.js'
import { arrivalNotices } from './progress.js'
import { printable } from './terminal.js'
import { formatSize } from './values.js'

export interface CallerOptions {
  as?: string
  session?: string
  stateDir?: string
  json?: boolean
}

/** A refusal that is the command's own, and has nothing to do with who runs it. */
export class OwnRefusal extends XmsgError {}

function usesToken(): boolean {
  return Boolean(process.env.XMSG_TOKEN?.trim())
}

export function refuseToken(what: string): void {
  if (!usesToken()) return
  throw new XmsgError(
    'denied',
    `the holder of a token can't ${what}; run this beside the daemon, without XMSG_TOKEN`,
  )
}

/** The flags of a command that works on saved identities, whoever runs it. */
export function stateOptions(command: Command): Command {
  return command
    .option('--state-dir <dir>', 'where identities are kept (default: $XDG_STATE_HOME/xmsg-attachments)')
    .option('--json', 'print one JSON value a line')
}

export function callerOptions(command: Command): Command {
  const as = new Option(
    '--as <label>',
    'who to be; by default the agent in whose shell this runs, else your user name',
  )
  command
    .addOption(as.env('XMSG_AS'))
    .option('--session <id>', 'be the MCP agent of this conversation (default: $XMSG_SESSION)')
    .hook('preAction', () => {
      if (!usesToken() || !command.opts<CallerOptions>().as) return
      command.error(
        'error: XMSG_TOKEN says who you are, so it does not go with --as or XMSG_AS; leave one out',
      )
    })
  return stateOptions(command)
}

export function warn(message: string): void {
  console.error(`xmsg-attachments: ${printable(message)}`)
}

function ignore(): void {}

/** Prints a line, and fails if that could not be done: `inbox` must not acknowledge what nobody saw. */
export function print(text: string): Promise<void> {
  // The callback below reports a failure; unheard as an event too, it would end the process.
  process.stdout.off('error', ignore).on('error', ignore)
  return new Promise((resolve, reject) => {
    process.stdout.write(`${printable(text)}\n`, (error) => {
      if (error) reject(new XmsgError('unavailable', `cannot write to standard output (${error.message})`))
      else resolve()
    })
  })
}

/** Prints a result: as JSON under `--json`, else as text. */
export function report(options: CallerOptions, json: object, text: string): Promise<void> {
  return print(options.json ? JSON.stringify(json) : text)
}

/** Lines with their cells in columns. */
export function table(rows: string[][]): string {
  const widths = rows[0]?.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  )
  const line = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths?.[column] ?? 0)).join('  ')
  return rows.map((row) => line(row).trimEnd()).join('\n')
}

export function describeFile({ name, size, media_type }: Ref): string {
  return `${name} (${formatSize(size)}, ${media_type})`
}

/** A time in epoch seconds, to the minute. */
export function formatTime(seconds: number | undefined): string {
  const date = new Date((seconds ?? NaN) * 1000)
  return Number.isNaN(date.getTime()) ? '-' : date.toISOString().replace(/:\d\d\.\d+Z$/, 'Z')
}

async function connectOptions({ as, session, stateDir }: CallerOptions): Promise<ConnectOptions> {
  const { chooseIdentity } = await import('../client/identity/own-address.js')
  const options = await chooseIdentity({
    as: as || undefined,
    session: session ?? sessionFromEnvironment(),
    stateDir,
  })
  if (session !== undefined && options.identityKey === undefined && !usesToken()) {
    throw new XmsgError(
      'not_found',
      `no MCP server has connected for the session "${session}"; check the id, or give --as`,
    )
  }
  return options
}

async function forgetLabel(client: Client, label: string, stateDir: string | undefined): Promise<void> {
  const { releaseIdle } = await import('../client/identity/saved-addresses.js')
  await client.close()
  await releaseIdle(label, stateDir).catch(ignore)
}

/** Connects as whoever the command is, runs `work`, and hangs up. */
export async function withClient(
  options: CallerOptions,
  work: (client: Client) => Promise<void>,
  { reconnect = false } = {},
): Promise<void> {
  const [{ openClient }, identity] = await Promise.all([
    import('../client/client.js'),
    connectOptions(options),
  ])
  const { hasIdentityFile } = await import('../client/identity/identity-file.js')
  const { as, identityKey, stateDir = defaultStateDir() } = identity
  const isNewLabel = as !== undefined && as === identityKey && !(await hasIdentityFile(stateDir, as))
  const client = await openClient({
    ...identity,
    reconnect,
    onWarning: warn,
    onArriving: arrivalNotices(warn),
  })
  try {
    await work(client)
  } catch (error) {
    // The usual cause is a forgotten --as.
    const { label } = client.identity
    if (label === undefined || usesToken() || !hasCode(error, 'denied') || error instanceof OwnRefusal)
      throw error
    const { labelsNear } = await import('./near-label.js')
    const near = (await labelsNear(label, options.stateDir)).map((saved) => `"${saved}"`).join(' or ')
    const detail = `${error.detail}; this command ran as "${label}", which --as changes`
    if (!near) throw new XmsgError('denied', detail)
    // Left in place, the address would take mail that was mistyped in the same way, and nobody would read it.
    if (isNewLabel) await forgetLabel(client, label, options.stateDir)
    throw new XmsgError('denied', `${detail}; did you mean ${near}?`)
  } finally {
    await client.close()
  }
}

export function closingSignal(client: Client): AbortSignal {
  const closing = new AbortController()
  void client.closed.then(() =>
    closing.abort(new XmsgError('unavailable', 'the connection to the daemon has ended')),
  )
  return closing.signal
}

/**
 * Runs `work`, and closes the client on Ctrl-C or SIGTERM: a download then fails, and removes its partial
 * file. Gives the exit code that stands for the signal, if one came. A second signal kills as usual.
 */
export async function interruptible(client: Client, work: () => Promise<void>): Promise<number | undefined> {
  let exitCode: number | undefined
  const stop = (signal: 'SIGINT' | 'SIGTERM'): void => {
    exitCode = 128 + constants.signals[signal]
    stopListening()
    void client.close()
  }
  const stopListening = (): unknown => process.off('SIGINT', stop).off('SIGTERM', stop)
  process.on('SIGINT', stop).on('SIGTERM', stop)
  try {
    await work()
  } catch (error) {
    if (exitCode === undefined) throw error
  } finally {
    stopListening()
  }
  return exitCode
}
