#!/usr/bin/env node
// This file imports nothing at its start, since every command waits for it.
import type { CommandModule } from './program.js'
import type * as Quick from './quick-commands.js'

/** An agent runs one of these for each step of its work. They come from one file, which scripts/bundle.js makes. */
const QUICK_COMMANDS: Quick.Name[] = ['get', 'inbox', 'ls', 'reply', 'revoke', 'send', 'status', 'who']

/** The command that was asked for; all of them only for the help, or to name a near match. */
async function loadCommands(): Promise<CommandModule[]> {
  const { readdirSync } = await import('node:fs')
  const folder = new URL('commands/', import.meta.url)
  const all = readdirSync(folder).filter((name) => name.endsWith('.js'))
  const asked = all.filter((name) => name === `${process.argv[2]}.js`)
  const load = (name: string): Promise<CommandModule> =>
    import(new URL(name, folder).href) as Promise<CommandModule>
  return Promise.all((asked.length > 0 ? asked : all).map(load))
}

/** The code for these flags is not in the bundle, where it would slow every start. */
const needsMore = process.argv.some((word) => /^--(extract|forward|since)\b/.test(word))
const quick = QUICK_COMMANDS.find((name) => name === process.argv[2] && !needsMore)
const require = process.getBuiltinModule('node:module').createRequire(import.meta.url)
if (quick) await (require('./quick-commands.cjs') as typeof Quick).run(quick)
else await (await import('./program.js')).runProgram(loadCommands)
