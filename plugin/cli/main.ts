#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs'
import { Command, CommanderError } from 'commander'
import { toXmsgError } from '../wire/errors.js'
import { printable } from './terminal.js'

/** Every file in commands/ is one command. Each loads its heavy modules only when it runs. */
interface CommandModule {
  define: (program: Command) => void
}

const COMMANDS = new URL('commands/', import.meta.url)
const { version, description } = JSON.parse(
  readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
) as { version: string; description: string }

const program = new Command('xmsg-attachments')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for the usage)')
  .exitOverride()

const modules = readdirSync(COMMANDS)
  .filter((name) => name.endsWith('.js'))
  .map((name) => import(new URL(name, COMMANDS).href) as Promise<CommandModule>)
for (const { define } of await Promise.all(modules)) define(program)

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2
  else {
    const { code, detail } = toXmsgError(error)
    console.error(`xmsg-attachments: ${code}: ${printable(detail)}`)
    process.exitCode = 1
  }
}
