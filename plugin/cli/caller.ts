// What the commands that talk to a daemon share: who they are, and how they speak to the user.
import { constants } from 'node:os'
import { type Command, Option } from 'commander'
import { hasCode } from '../client/errors.js'
import type { Client } from '../client/types.js'
import { XmsgError } from '../wire/errors.js'
import type { Ref } from '../wire/types.js'
import { printable } from './terminal.js'
import { formatSize } from './values.js'

export interface CallerOptions {
  as?: string
  stateDir?: string
  json?: boolean
}

export function callerOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--as <label>', 'who to be; by default the enclosing session, else your user name').env(
        'XMSG_AS',
      ),
    )
    .option('--state-dir <dir>', 'where identities are kept (default: $XDG_STATE_HOME/xmsg-attachments)')
    .option('--json', 'print one JSON value a line')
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

export async function withClient(
  { as, stateDir }: CallerOptions,
  work: (client: Client) => Promise<void>,
): Promise<void> {
  const { openClient } = await import('../client/client.js')
  const client = await openClient({ as: as || undefined, stateDir, onWarning: warn })
  try {
    await work(client)
  } catch (error) {
    // The usual cause is a forgotten --as.
    const { label } = client.identity
    if (label === undefined || !hasCode(error, 'denied')) throw error
    throw new XmsgError('denied', `${error.detail}; this command ran as "${label}", which --as changes`)
  } finally {
    await client.close()
  }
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
