import { constants } from 'node:os'
import { loadCases } from './cases.js'
import { BailOut, Suite } from './suite.js'
import { bailOut, testPoint } from './tap.js'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

interface ConformanceOptions {
  /** A shell command that runs the daemon in the foreground. */
  command: string
  profile?: string
  /** Tested against each case's title. */
  only?: RegExp
  /** For a daemon to listen, and for each answer. */
  timeoutSeconds: number
  print: (lines: string) => void
}

/** Prints TAP. True when at least one case ran and all passed. */
export async function runConformance(options: ConformanceOptions): Promise<boolean> {
  const { profile, only, print } = options
  const cases = loadCases().filter(
    (testCase) => (!profile || testCase.profile === profile) && (only?.test(testCase.title) ?? true),
  )
  print('TAP version 14')
  if (cases.length === 0) {
    print(bailOut('No case matches --only and --profile.'))
    return false
  }
  print(`1..${cases.length}`)

  const suite = new Suite(options.command, options.timeoutSeconds)
  // The daemons have process groups of their own, which a terminal's signals do not reach.
  process.once('exit', () => suite.destroy())
  for (const signal of SIGNALS) process.on(signal, () => process.exit(128 + constants.signals[signal]))
  let [reported, failed] = [0, 0]
  try {
    await suite.run(cases, (testCase, failure) => {
      if (failure) failed++
      print(testPoint(++reported, testCase.title, failure))
    })
    print(`# ${reported - failed} passed, ${failed} failed`)
    return failed === 0
  } catch (error) {
    if (!(error instanceof BailOut)) throw error
    print(bailOut(error.message, error.failure))
    return false
  } finally {
    suite.destroy()
  }
}
