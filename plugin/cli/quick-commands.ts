// The entry of the bundle that scripts/bundle.js makes. Inside it, `import.meta.url` is always that of this folder,
// so none of these commands may reach a module elsewhere that finds a file by its own URL.
import { runProgram } from './program.js'

const COMMANDS = {
  get: () => import('./commands/get.js'),
  inbox: () => import('./commands/inbox.js'),
  ls: () => import('./commands/ls.js'),
  reply: () => import('./commands/reply.js'),
  revoke: () => import('./commands/revoke.js'),
  send: () => import('./commands/send.js'),
  status: () => import('./commands/status.js'),
  who: () => import('./commands/who.js'),
}

export type Name = keyof typeof COMMANDS

export function run(name: Name): Promise<void> {
  return runProgram(async () => [await COMMANDS[name]()])
}
