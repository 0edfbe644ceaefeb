// Plays one case with one cast, step by step.
import { mkdtempSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { ConformanceActorStep, ConformanceDaemonStep } from './types.js'
import { LocalActor } from './actor.js'
import { readAll, type Actor, type LastExchange } from './answers.js'
import type { CallerProcesses } from './caller-processes.js'
import type { Case, Cast } from './cases.js'
import type { DaemonUnderTest } from './daemon-under-test.js'
import { makeFile } from './files.js'
import { isPeerKind, peerActor } from './peer.js'
import { difference, fill, withOutcome, type Fields } from './values.js'
import { Hang, within } from './waiting.js'

type Step = ConformanceActorStep | ConformanceDaemonStep

/** A case that waits for an expiry leaves this much time for all its other steps. */
const SLACK_MS = 1000
/** A connection breaks a moment before the runner hears that the daemon has ended. */
const LAST_WORDS_MS = 100

export interface Failure {
  /** For the report, in this order. */
  facts: LastExchange & {
    message: string
    actors?: Cast
    step?: string
    note?: string
    expected?: unknown
    daemon_output?: string
  }
  hung?: boolean
  /** The steps took so long that something may have expired before its turn. */
  late?: boolean
}

export class Story {
  readonly #exchange: LastExchange = {}
  readonly #actors = new Map<string, Actor>()
  readonly #scope: Fields = {}
  #at: { step: string; note?: string; expected?: unknown } = { step: 'setting up' }
  #waitedMs = 0

  /** `pace` multiplies every wait, as it does the daemon's lifetimes. */
  constructor(
    readonly testCase: Case,
    readonly cast: Cast,
    readonly daemon: DaemonUnderTest,
    readonly callers: CallerProcesses,
    readonly pace: number,
  ) {}

  async play(): Promise<Failure | undefined> {
    let began = Infinity
    try {
      await this.#setUp()
      began = performance.now()
      for (const [index, step] of this.testCase.steps.entries()) {
        const times = 'who' in step ? (step.times ?? 1) : 1
        for (let taken = 0; taken < times; taken++) await this.#step(step, index + 1)
      }
      this.#at = { step: 'releasing the sessions' }
      for (const actor of this.#actors.values()) await this.#promptly(actor.leave())
      return undefined
    } catch (error) {
      const late = this.#waitedMs > 0 && performance.now() - began - this.#waitedMs > SLACK_MS
      return { ...(await this.#explain(error as Error)), late }
    } finally {
      for (const actor of this.#actors.values()) actor.abandon()
    }
  }

  async #explain(error: Error): Promise<Failure> {
    const { transport, request, actual } = this.#exchange
    const { step, note, expected } = this.#at
    const hung = error instanceof Hang
    const ended = await Promise.race([this.daemon.program.ended, sleep(actual ? 0 : LAST_WORDS_MS)])
    const message = ended ? `${error.message}; the daemon ended (${ended})` : error.message
    const daemon_output = ended || hung ? this.daemon.output : undefined
    return {
      hung,
      facts: { message, actors: this.cast, step, note, transport, request, expected, actual, daemon_output },
    }
  }

  async #setUp(): Promise<void> {
    const { daemon } = this
    this.#scope.daemon = daemon.paths
    this.#scope.owner = {
      get secret() {
        return readFileSync(join(daemon.paths.state, 'xmsg-attachments', 'owner.secret'), 'utf8').trim()
      },
    }
    for (const [name, kind] of Object.entries(this.cast)) {
      const actor = isPeerKind(kind)
        ? peerActor(daemon.peer!, this.#exchange)
        : new LocalActor(name, kind, daemon, this.callers, this.#exchange)
      this.#actors.set(name, actor)
      this.#scope[name] = actor.facts
    }
    await this.#enterAll()
    const folder = mkdtempSync(join(daemon.paths.files, 'case-'))
    for (const [key, file] of Object.entries(this.testCase.files ?? {})) {
      this.#scope[key] = makeFile(key, file, folder, this.#scope)
    }
  }

  async #enterAll(): Promise<void> {
    for (const actor of this.#actors.values()) await this.#promptly(actor.enter())
  }

  async #step(step: Step, number: number): Promise<void> {
    Object.assign(this.#exchange, { transport: undefined, request: undefined, actual: undefined })
    this.#at = { step: `${number}: ${'who' in step ? `${step.who} ` : ''}${step.do}`, note: step.note }
    const file = 'who' in step && step.file
    const pattern = step.expect ?? (file && !step.with ? { attachment: `\${${file}.ref}` } : {})
    const expected = withOutcome(fill(pattern, this.#scope) as Fields)
    this.#at.expected = expected

    const { timeoutSeconds } = this.daemon.plan
    const deadline = performance.now() + (step.eventually ? (timeoutSeconds + (step.waits ?? 0)) * 1000 : 0)
    for (;;) {
      const answer = await ('who' in step ? this.#promptly(this.#act(step), step.waits) : this.#direct(step))
      const place = difference(expected, answer)
      if (!place) {
        if ('who' in step && step.as) this.#scope[step.as] = answer
        return
      }
      if (performance.now() > deadline) throw new Error(`${place} is not as expected`)
      await sleep(50)
    }
  }

  #act(step: ConformanceActorStep): Promise<Fields> {
    const actor = this.#actors.get(step.who)
    if (!actor) throw new Error(`the case has no actor named ${step.who}`)
    const { file } = step
    const inline = file && {
      name: `\${${file}.name}`,
      media_type: `\${${file}.media_type}`,
      data: `\${${file}.bytes}`,
    }
    const fields = fill({ ...inline, ...step.with }, this.#scope) as Fields
    return step.do === 'read_all' ? readAll(actor, fields, step.via) : actor.act(step.do, fields, step.via)
  }

  /** A step that nobody asks the daemon for. */
  async #direct(step: ConformanceDaemonStep): Promise<Fields> {
    const { seconds = 1, signal = 'SIGTERM', settings } = step.with ?? {}
    switch (step.do) {
      case 'wait':
        this.#waitedMs += seconds * this.pace * 1000
        return sleep(seconds * this.pace * 1000, {})
      case 'restart': {
        const left = await this.daemon.restart(signal, settings)
        await this.#enterAll()
        return (this.#exchange.actual = left)
      }
      case 'start_second':
        return (this.#exchange.actual = await this.daemon.startSecond())
      case 'inspect':
        return (this.#exchange.actual = this.daemon.inspect())
    }
  }

  #promptly<T>(work: Promise<T>, moreSeconds = 0): Promise<T> {
    return within(this.daemon.plan.timeoutSeconds + moreSeconds, 'the daemon did not finish answering', work)
  }
}
