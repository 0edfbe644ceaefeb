// The entry of the bundle that scripts/bundle.js makes. Inside it, `import.meta.url` is always that of this folder,
// so none of these commands may reach a module elsewhere that finds a file by its own URL.
import type { QuickCommand } from './main.js'
import { type CommandModule, runProgram } from './program.js'

const COMMANDS: Record<QuickCommand, () => Promise<CommandModule>> = {
  get: () => import('./commands/get.js'),
  inbox: () => import('./commands/inbox.js'),
  ls: () => import('./commands/ls.js'),
  reply: () => import('./commands/reply.js'),
  revoke: () => import('./commands/revoke.js'),
  send: () => import('./commands/send.js'),
  status: () => import('./commands/status.js'),
  who: () => import('./commands/who.js'),
}

export function run(name: QuickCommand): Promise<void> {
  return runProgram(async () => [await COMMANDS[name]()])
}
