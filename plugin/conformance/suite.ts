// Shares the cases out among as few daemons as will do, and leaves nothing behind.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Callers } from './callers.js'
import { castsOf, hasStep, type Case } from './cases.js'
import { Daemon, type DaemonPlan } from './daemon.js'
import { Story, type Failure } from './story.js'
import { Hang } from './waiting.js'

/** Each hang costs a whole timeout, so the run is given up after these. */
const MAX_HANGS = 2
/** How much longer lifetimes and waits are when a busy machine has made a case miss its moment. */
const SLOW_PACE = 3
/** A group mostly waits for its daemon's disk, so a large one finishes sooner on several daemons. */
const MAX_GROUP = 80
const DURATION = /_TTL$|_INTERVAL$/

/** The run cannot go on. */
export class BailOut extends Error {
  constructor(
    message: string,
    readonly failure?: Failure,
  ) {
    super(message)
  }
}

type Verdict = Failure | undefined

const waits = (tale: Case): boolean => hasStep(tale, 'wait')
const count = (tale: Case, kind: string): number =>
  castsOf(tale)
    .flatMap((cast) => Object.values(cast))
    .filter((given) => given === kind).length

/** Cases that can share a daemon. The largest group goes first, then those that will have to wait. */
function groupsOf(cases: Case[]): Case[][] {
  const groups = new Map<string, Case[]>()
  for (const tale of cases) {
    const needs = [Object.entries(tale.settings ?? {}).sort(), count(tale, 'peer') > 0, waits(tale)]
    const key = hasStep(tale, 'restart', 'start_second') ? tale.title : JSON.stringify(needs)
    groups.set(key, [...(groups.get(key) ?? []), tale])
  }
  const parts = [...groups.values()].flatMap((group) => {
    const daemons = Math.ceil(group.length / MAX_GROUP)
    return Array.from({ length: daemons }, (_, part) => group.filter((_, index) => index % daemons === part))
  })
  const [largest = [], ...others] = parts.sort((a, b) => b.length - a.length)
  return [largest, ...others.sort((a, b) => Number(b.some(waits)) - Number(a.some(waits)))]
}

export class Suite {
  readonly #folder = realpathSync(mkdtempSync(join(tmpdir(), 'xmsg-')))
  readonly #callers = new Callers()
  readonly #daemons: Daemon[] = []
  /** Daemons start two at a time, after a first that shows whether the command works at all. */
  #starts: Promise<unknown>[] = []
  #hangs = 0
  #over = false
  #bailOut: (reason: unknown) => void = () => {}
  readonly #bailedOut = new Promise<never>((_, reject) => (this.#bailOut = reject))

  constructor(
    readonly command: string,
    readonly timeoutSeconds: number,
  ) {}

  /** Runs the cases side by side, and reports them in their order. Throws a BailOut. */
  async run(cases: Case[], report: (tale: Case, verdict: Verdict) => void): Promise<void> {
    const settle = new Map<Case, (verdict: Verdict) => void>()
    const verdicts = cases.map((tale) => new Promise<Verdict>((resolve) => settle.set(tale, resolve)))
    const groups = groupsOf(cases).map((group) => {
      const judged = (tale: Case, verdict: Verdict): void => settle.get(tale)!(verdict)
      return (group.some(waits) ? this.#together(group, judged) : this.#inTurn(group, judged)).catch(
        this.#bailOut,
      )
    })
    for (const [index, tale] of cases.entries())
      report(tale, await Promise.race([verdicts[index], this.#bailedOut]))
    await Promise.all(groups)
  }

  /** Synchronous, so that it can run as the process exits. */
  destroy(): void {
    this.#over = true
    this.#callers.endAll()
    for (const daemon of this.#daemons) void daemon.stop('SIGKILL')
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 5 })
  }

  /** One case after another. A daemon that hangs or dies is replaced, so that it fails one case only. */
  async #inTurn(group: Case[], judged: (tale: Case, verdict: Verdict) => void): Promise<void> {
    let daemon: Daemon | Failure | undefined
    for (const tale of group) {
      daemon ??= await this.#start(group, 1)
      let verdict = daemon instanceof Daemon ? undefined : daemon
      if (daemon instanceof Daemon) {
        for (const cast of castsOf(tale))
          verdict ??= await new Story(tale, cast, daemon, this.#callers, 1).play()
        if (verdict?.hung || !daemon.program.running) daemon = void (await daemon.stop('SIGKILL'))
        this.#countHang(verdict)
      }
      judged(tale, verdict)
    }
    if (daemon instanceof Daemon) await daemon.stop('SIGTERM')
  }

  /** All cases and casts at once, so that their waits overlap. */
  async #together(group: Case[], judged: (tale: Case, verdict: Verdict) => void, pace = 1): Promise<void> {
    const daemon = await this.#start(group, pace)
    if (!(daemon instanceof Daemon)) return group.forEach((tale) => judged(tale, daemon))
    const verdicts = await Promise.all(
      group.map(async (tale) => {
        const stories = castsOf(tale).map((cast) => new Story(tale, cast, daemon, this.#callers, pace).play())
        const failures = (await Promise.all(stories)).filter((failure) => failure !== undefined)
        return failures.find((failure) => !failure.late) ?? failures[0]
      }),
    )
    const hang = verdicts.find((verdict) => verdict?.hung)
    await daemon.stop(hang ? 'SIGKILL' : 'SIGTERM')
    this.#countHang(hang)
    const again = group.filter((_, index) => pace === 1 && !hang && verdicts[index]?.late)
    for (const [index, tale] of group.entries()) if (!again.includes(tale)) judged(tale, verdicts[index])
    if (again.length > 0) await this.#together(again, judged, SLOW_PACE)
  }

  #countHang(verdict: Verdict): void {
    if (verdict?.hung && ++this.#hangs > MAX_HANGS) throw new BailOut('The daemon keeps hanging.', verdict)
  }

  #plan(group: Case[], pace: number): DaemonPlan {
    const paced = Object.entries(group[0]?.settings ?? {}).map(([name, value]): [string, string] => [
      name,
      pace > 1 && DURATION.test(name) ? String(Number(value) * pace) : value,
    ])
    return {
      command: this.command,
      timeoutSeconds: this.timeoutSeconds,
      settings: Object.fromEntries(paced),
      services: group.reduce((sum, tale) => sum + count(tale, 'service'), 0),
      peer: group.some((tale) => count(tale, 'peer') > 0),
    }
  }

  async #start(group: Case[], pace: number): Promise<Daemon | Failure> {
    const daemon = new Daemon(this.#plan(group, pace), join(this.#folder, String(this.#daemons.length)))
    const first = this.#daemons.push(daemon) === 1
    const started = (this.#starts.shift() ?? Promise.resolve()).then(async () => {
      if (this.#over) throw new BailOut('The run is over.')
      try {
        await daemon.start()
        return daemon
      } catch (error) {
        await daemon.stop('SIGKILL')
        const facts = { message: (error as Error).message, daemon_output: daemon.output }
        const failure = { facts, hung: error instanceof Hang }
        if (first) throw new BailOut('The daemon does not start.', failure)
        this.#countHang(failure)
        return failure
      }
    })
    this.#starts.push(...(first ? [started, started] : [started]))
    return started
  }
}
