import { readFileSync } from 'node:fs'
import { Command, CommanderError } from 'commander'
import { toXmsgError } from '../wire/errors.js'
import { applySettings } from './settings.js'
import { printable } from './terminal.js'

/** Every file in commands/ is one command. Each loads its heavy modules only when it runs. */
export interface CommandModule {
  define: (program: Command) => void
}

/** Runs the command line with the commands that `load` gives, and sets the exit code. */
export async function runProgram(load: () => Promise<CommandModule[]>): Promise<void> {
  const { version, description } = JSON.parse(
    readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
  ) as { version: string; description: string }
  let settingsNote: (message: string) => string = () => ''

  const program = new Command('xmsg-attachments')
    .description(description)
    .version(version)
    .showHelpAfterError('(add --help for the usage)')
    .configureOutput({ outputError: (text, write) => write(`${text.trimEnd()}${settingsNote(text)}\n`) })
    .exitOverride()

  try {
    settingsNote = applySettings()
    for (const { define } of await load()) define(program)
    await program.parseAsync()
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2
    else {
      const { code, detail } = toXmsgError(error)
      console.error(`xmsg-attachments: ${code}: ${printable(detail + settingsNote(detail))}`)
      process.exitCode = 1
    }
  }
}
