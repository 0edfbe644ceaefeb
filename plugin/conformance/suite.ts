// Shares the cases out among as few daemons as will do, and leaves nothing behind.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { CallerProcesses } from './caller-processes.js'
import { castsOf, hasStep, type Case } from './cases.js'
import { DaemonUnderTest, type DaemonPlan } from './daemon-under-test.js'
import { PEER_KINDS } from './peer.js'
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

type CaseResult = Failure | undefined

const waits = (testCase: Case): boolean => hasStep(testCase, 'wait')
const count = (testCase: Case, kind: string): number =>
  castsOf(testCase)
    .flatMap((cast) => Object.values(cast))
    .filter((given) => given === kind).length
const peerOf = (testCase: Case): DaemonPlan['peer'] => PEER_KINDS.find((kind) => count(testCase, kind) > 0)

/** Cases that can share a daemon. The largest group goes first, then those that will have to wait. */
function groupsOf(cases: Case[]): Case[][] {
  const groups = new Map<string, Case[]>()
  for (const testCase of cases) {
    const needs = [Object.entries(testCase.settings ?? {}).sort(), peerOf(testCase), waits(testCase)]
    const key = hasStep(testCase, 'restart', 'start_second') ? testCase.title : JSON.stringify(needs)
    groups.set(key, [...(groups.get(key) ?? []), testCase])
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
  readonly #callers = new CallerProcesses()
  readonly #daemons: DaemonUnderTest[] = []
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
  async run(cases: Case[], report: (testCase: Case, verdict: CaseResult) => void): Promise<void> {
    const settle = new Map<Case, (verdict: CaseResult) => void>()
    const verdicts = cases.map(
      (testCase) => new Promise<CaseResult>((resolve) => settle.set(testCase, resolve)),
    )
    const groups = groupsOf(cases).map((group) => {
      const judged = (testCase: Case, verdict: CaseResult): void => settle.get(testCase)!(verdict)
      return (group.some(waits) ? this.#together(group, judged) : this.#inTurn(group, judged)).catch(
        this.#bailOut,
      )
    })
    for (const [index, testCase] of cases.entries())
      report(testCase, await Promise.race([verdicts[index], this.#bailedOut]))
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
  async #inTurn(group: Case[], judged: (testCase: Case, verdict: CaseResult) => void): Promise<void> {
    let daemon: DaemonUnderTest | Failure | undefined
    for (const testCase of group) {
      daemon ??= await this.#start(group, 1)
      let verdict = daemon instanceof DaemonUnderTest ? undefined : daemon
      if (daemon instanceof DaemonUnderTest) {
        for (const cast of castsOf(testCase))
          verdict ??= await new Story(testCase, cast, daemon, this.#callers, 1).play()
        if (verdict?.hung || !daemon.program.running) daemon = void (await daemon.stop('SIGKILL'))
        this.#countHang(verdict)
      }
      judged(testCase, verdict)
    }
    if (daemon instanceof DaemonUnderTest) await daemon.stop('SIGTERM')
  }

  /** All cases and casts at once, so that their waits overlap. */
  async #together(
    group: Case[],
    judged: (testCase: Case, verdict: CaseResult) => void,
    pace = 1,
  ): Promise<void> {
    const daemon = await this.#start(group, pace)
    if (!(daemon instanceof DaemonUnderTest)) return group.forEach((testCase) => judged(testCase, daemon))
    const verdicts = await Promise.all(
      group.map(async (testCase) => {
        const stories = castsOf(testCase).map((cast) =>
          new Story(testCase, cast, daemon, this.#callers, pace).play(),
        )
        const failures = (await Promise.all(stories)).filter((failure) => failure !== undefined)
        return failures.find((failure) => !failure.late) ?? failures[0]
      }),
    )
    const hang = verdicts.find((verdict) => verdict?.hung)
    await daemon.stop(hang ? 'SIGKILL' : 'SIGTERM')
    this.#countHang(hang)
    const again = group.filter((_, index) => pace === 1 && !hang && verdicts[index]?.late)
    for (const [index, testCase] of group.entries())
      if (!again.includes(testCase)) judged(testCase, verdicts[index])
    if (again.length > 0) await this.#together(again, judged, SLOW_PACE)
  }

  #countHang(verdict: CaseResult): void {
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
      services: group.reduce((sum, testCase) => sum + count(testCase, 'service'), 0),
      peer: group[0] && peerOf(group[0]),
    }
  }

  async #start(group: Case[], pace: number): Promise<DaemonUnderTest | Failure> {
    const daemon = new DaemonUnderTest(
      this.#plan(group, pace),
      join(this.#folder, String(this.#daemons.length)),
    )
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
