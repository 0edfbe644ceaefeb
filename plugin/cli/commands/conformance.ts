import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InvalidArgumentError, Option, type Command } from 'commander'
import { printable } from '../terminal.js'
import { seconds } from '../values.js'

interface Flags {
  start?: string
  profile?: string
  only?: RegExp
  timeout: number
}

/** A plain word with a dot or a slash in it, such as `./xmsg` or `daemon.py`. */
const RELATIVE_PATH = /(?<=^|\s)(?!\/)[\w.-]*[./][\w./-]+(?=\s|$)/g

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}

/** The daemon runs in a temporary folder, but its command was typed in this one. */
function anchored(command: string): string {
  return command.replace(RELATIVE_PATH, (word) =>
    statSync(word, { throwIfNoEntry: false })?.isFile() ? shellWord(resolve(word)) : word,
  )
}

function bundledHost(): string {
  const main = fileURLToPath(new URL('../main.js', import.meta.url))
  return `exec ${shellWord(process.execPath)} ${shellWord(main)} serve`
}

function pattern(text: string): RegExp {
  try {
    return new RegExp(text, 'i')
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message}.`)
  }
}

export function define(program: Command): void {
  program
    .command('conformance')
    .description('test a daemon against the attachments protocol, and print TAP')
    .option(
      '--start <command>',
      'the shell command that runs the daemon, with its `serve` (default: the bundled host)',
    )
    .addOption(new Option('--profile <name>', 'run one profile, not both').choices(['baseline', 'extended']))
    .option('--only <pattern>', 'run the cases whose titles match this regular expression', pattern)
    .option(
      '--timeout <seconds>',
      'how long the daemon may take to start, and to answer',
      seconds(0.1, 3600),
      10,
    )
    .action(async ({ start, profile, only, timeout }: Flags, command: Command) => {
      if (start?.trim() === '') command.error('error: --start needs a command, such as "xmsg serve"')
      const { runConformance } = await import('../../conformance/run.js')
      const passed = await runConformance({
        command: start ? anchored(start) : bundledHost(),
        profile,
        only,
        timeoutSeconds: timeout,
        print: (lines) => console.log(printable(lines)),
      })
      // After a bail-out, cases that were under way would still sit out their waits.
      if (!passed) process.stdout.write('', () => process.exit(1))
    })
}
