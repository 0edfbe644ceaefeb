import { randomUUID } from 'node:crypto'
import type { Command } from 'commander'
import { warn } from '../caller.js'
import {
  addSessionFlags,
  namedSession,
  pathGuard,
  type SessionFlags,
  sessionOptions,
} from '../session-flags.js'

export function define(program: Command): void {
  addSessionFlags(program.command('mcp'))
    .description('give a model messages and files as MCP tools, on stdio')
    .action(async (flags: SessionFlags, command: Command) => {
      const session = sessionOptions(flags, namedSession(command) ?? randomUUID())
      const { serveMcp } = await import('../../mcp/server.js')
      const version = program.version() ?? ''
      await serveMcp({ version, as: flags.as || undefined, session, guard: pathGuard(flags), warn })
    })
}
