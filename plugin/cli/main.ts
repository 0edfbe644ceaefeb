#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs'
import { Command, CommanderError } from 'commander'
import { toXmsgError } from '../wire/errors.js'
import { applySettings } from './settings.js'
import { printable } from './terminal.js'

/** Every file in commands/ is one command. Each loads its heavy modules only when it runs. */
interface CommandModule {
  define: (program: Command) => void
}

const COMMANDS = new URL('commands/', import.meta.url)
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

/** The command that was asked for; all of them only for the help, or to name a near match. */
function neededModules(): Promise<CommandModule[]> {
  const all = readdirSync(COMMANDS).filter((name) => name.endsWith('.js'))
  const asked = all.filter((name) => name === `${process.argv[2]}.js`)
  const load = (name: string): Promise<CommandModule> =>
    import(new URL(name, COMMANDS).href) as Promise<CommandModule>
  return Promise.all((asked.length > 0 ? asked : all).map(load))
}

try {
  settingsNote = applySettings()
  for (const { define } of await neededModules()) define(program)
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2
  else {
    const { code, detail } = toXmsgError(error)
    console.error(`xmsg-attachments: ${code}: ${printable(detail + settingsNote(detail))}`)
    process.exitCode = 1
  }
}
