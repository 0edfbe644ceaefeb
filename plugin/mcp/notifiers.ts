// How each agent program is made to start a turn.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { connect } from 'node:net'
import { promisify } from 'node:util'
import { programOf } from './programs.js'

const TIMEOUT_MS = 30_000

/** It reaches the model as the user's own words, so nothing that a sender chose is ever part of it. */
const NOTICE = 'A message from another agent is waiting. Call the xmsg `inbox` tool to read it.'

/** Gives a program the notice. Rejects with the cause if that fails. */
type Notify = (stop: AbortSignal) => Promise<void>

/** Claude Code has no published contract for this socket; docs/mcp.md names the version that was tested. */
async function notifyClaudeCode(stop: AbortSignal): Promise<void> {
  const path = process.env.CLAUDE_CODE_MESSAGING_SOCKET
  if (!path) throw new Error('Claude Code did not set CLAUDE_CODE_MESSAGING_SOCKET')
  const line = JSON.stringify({ type: 'user', message: { role: 'user', content: NOTICE } })
  const socket = connect({ path, signal: stop, timeout: TIMEOUT_MS })
  socket.on('timeout', () => socket.destroy(new Error(`${path} does not take the notice`)))
  await once(socket.end(`${line}\n`), 'finish').finally(() => socket.destroy())
}

async function notifyCodex(threadId: string, stop: AbortSignal): Promise<void> {
  const args = ['queue', '--thread', threadId, '--message', NOTICE]
  const queued = promisify(execFile)('codex', args, { signal: stop, timeout: TIMEOUT_MS })
  queued.child.stdin?.end()
  await queued
}

/**
 * The way to wake the program that the MCP client names, if there is one. Variables don't decide it: a program
 * that was started from Claude Code's shell has that window's socket too.
 */
export function notifierFor(
  clientName: string | undefined,
  threadId: string | undefined,
): Notify | undefined {
  const program = programOf(clientName)
  if (program === 'claude-code') return notifyClaudeCode
  if (program === 'codex' && threadId) return (stop) => notifyCodex(threadId, stop)
  return undefined
}
