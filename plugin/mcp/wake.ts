// `mcp --wake`: tells an idle agent program that a message is queued.
import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Client } from '../client/types.js'
import { messageOf } from '../utilities/thrown.js'
import { notifierFor } from './notifiers.js'

const MIN_INTERVAL_MS = 60_000
const WATCH_SECONDS = 50
const RETRY_MS = 1000

interface WakeOptions {
  /** The name that the MCP client gave for itself. */
  clientName: string | undefined
  /** The Codex thread that this agent is. */
  threadId?: string
  client: () => Promise<Pick<Client, 'watch'>>
  warn: (message: string) => void
  /** The least time between two notices. */
  minIntervalMs?: number
}

export interface Waker {
  /** To be called as an `inbox` call begins. `finished` settles once it has acknowledged what it gave. */
  inboxCalled(finished: Promise<unknown>): void
  stop(): Promise<void>
}

/** Watches one agent's queue, without claiming any message. For a program that can't be woken it does nothing. */
export function startWaking(options: WakeOptions): Waker {
  const { client, warn, minIntervalMs = MIN_INTERVAL_MS } = options
  const notify = notifierFor(options.clientName, options.threadId)
  const stopping = new AbortController()
  const { signal } = stopping
  const inbox = new EventEmitter()
  let inboxCalls = 0
  let unfinishedCalls = 0
  let lastProblem: string | undefined

  /** Resolves when a message is queued that no `inbox` call is about to take. */
  async function messageWaits(): Promise<void> {
    for (;;) {
      while (unfinishedCalls > 0) await once(inbox, 'finished', { signal })
      const callsBefore = inboxCalls
      const isQueued = await (await client()).watch({ wait: WATCH_SECONDS, signal })
      signal.throwIfAborted()
      if (isQueued && inboxCalls === callsBefore) return
    }
  }

  async function watch(wake: NonNullable<typeof notify>): Promise<void> {
    while (!signal.aborted) {
      let notBefore = performance.now() + RETRY_MS
      try {
        await messageWaits()
        const callsBefore = inboxCalls
        try {
          await wake(signal)
        } finally {
          notBefore = performance.now() + minIntervalMs
        }
        lastProblem = undefined
        while (inboxCalls === callsBefore) await once(inbox, 'finished', { signal })
      } catch (error) {
        const problem = messageOf(error)
        if (!signal.aborted && problem !== lastProblem) warn(`cannot wake the agent: ${problem}`)
        lastProblem = problem
      }
      await sleep(Math.max(0, notBefore - performance.now()), undefined, { signal }).catch(() => undefined)
    }
  }

  const watching = notify && watch(notify)
  return {
    inboxCalled(finished) {
      inboxCalls++
      unfinishedCalls++
      void Promise.allSettled([finished]).then(() => {
        unfinishedCalls--
        inbox.emit('finished')
      })
    },
    async stop() {
      stopping.abort()
      await watching
    },
  }
}
