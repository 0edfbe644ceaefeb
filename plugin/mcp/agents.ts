// Which agent a call comes from. Most programs start a server for each conversation. Codex starts one for all the
// windows of a folder, and names the thread in each call.
import { hash, randomUUID } from 'node:crypto'
import { SESSION_ID } from '../session/arguments.js'
import type { Agent, AgentSettings, Mailbox } from './agent.js'
import { programOf } from './programs.js'

/** Nothing tells us that a thread has ended. Past this many, the longest unused is parked until its next call. */
const MAX_OPEN_AGENTS = 64

export interface AgentsOptions extends AgentSettings {
  /** True when a token or --as settles the address, which all threads then share. */
  hasFixedAddress: boolean
  /** The ids that --session, XMSG_SESSION and CLAUDE_CODE_SESSION_ID give. */
  sessionIds: { flag?: string; variable?: string; claudeCode?: string }
}

interface Entry {
  agent: Promise<Agent>
  calls: number
}

/** A session id names a folder, so a thread id that is not fit for that is hashed. */
function sessionIdOf(threadId: string): string {
  return SESSION_ID.test(threadId) ? threadId : hash('sha256', threadId)
}

async function close({ agent }: Entry): Promise<void> {
  await (await agent.catch(() => undefined))?.close()
}

export class Agents {
  /** By session id, the longest unused first. */
  private readonly entries = new Map<string, Entry>()
  private readonly defaultSessionId: string
  private sharedMailbox: Mailbox | undefined

  constructor(
    private readonly options: AgentsOptions,
    private readonly clientName: string,
  ) {
    const { flag, variable, claudeCode } = options.sessionIds
    // Another program that was started from Claude Code's shell has inherited its variable.
    const isOtherProgram = (programOf(clientName) ?? 'claude-code') !== 'claude-code'
    this.defaultSessionId = flag ?? variable ?? (isOtherProgram ? undefined : claudeCode) ?? randomUUID()
  }

  /** Connects ahead of the first call, unless only a call can tell who the agent is. */
  async openEarly(): Promise<void> {
    const { hasFixedAddress, sessionIds } = this.options
    if (programOf(this.clientName) === 'codex' && !hasFixedAddress && sessionIds.flag === undefined) return
    await this.entry(this.defaultSessionId, false).agent
  }

  /** Runs `work` as the agent of a call's `_meta.threadId`. */
  async use<Result>(threadId: unknown, work: (agent: Agent) => Promise<Result>): Promise<Result> {
    const isThread = typeof threadId === 'string' && threadId !== '' && !this.options.sessionIds.flag
    const entry = this.entry(isThread ? sessionIdOf(threadId) : this.defaultSessionId, isThread)
    entry.calls++
    try {
      await this.parkUnused()
      return await work(await entry.agent)
    } finally {
      entry.calls--
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.entries.values()].map(close))
    await this.sharedMailbox?.link.close()
  }

  private entry(sessionId: string, isThread: boolean): Entry {
    const entry = this.entries.get(sessionId) ?? { agent: this.open(sessionId, isThread), calls: 0 }
    this.entries.delete(sessionId)
    this.entries.set(sessionId, entry)
    return entry
  }

  private async open(sessionId: string, isThread: boolean): Promise<Agent> {
    try {
      const { openAgent, openMailbox } = await import('./agent.js')
      const conversation = { sessionId, isThread, clientName: this.clientName }
      if (this.options.hasFixedAddress) this.sharedMailbox ??= openMailbox(this.options, conversation)
      return await openAgent(this.options, conversation, this.sharedMailbox)
    } catch (error) {
      // The next call tries again: the user may have mended the cause.
      this.entries.delete(sessionId)
      throw error
    }
  }

  private async parkUnused(): Promise<void> {
    for (const [sessionId, entry] of this.entries) {
      if (this.entries.size <= MAX_OPEN_AGENTS) return
      if (entry.calls > 0) continue
      this.entries.delete(sessionId)
      await close(entry)
    }
  }
}
