// Runs git so that it writes nothing in a repository, fetches nothing, and starts no program that a setting names.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { buffer, text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { messageOf, systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'

const SAFE_SETTINGS = [
  'core.fsmonitor=',
  'core.hooksPath=/dev/null',
  'core.quotePath=false',
  // Otherwise an unpacked folder with HEAD, objects/ and refs/ would count as a repository, with its sender's settings.
  'safe.bareRepository=explicit',
]
const SAFE_VARIABLES = {
  GIT_OPTIONAL_LOCKS: '0',
  GIT_NO_LAZY_FETCH: '1',
  // For a git that is too old to know the last.
  GIT_ALLOW_PROTOCOL: '',
  LC_ALL: 'C',
}
/** Any other of git's variables might name another repository or index, as they do for a hook. */
const INHERITED =
  /^(?!GIT_)|^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|CEILING_DIRECTORIES|EXEC_PATH)$/

type Input = string | Iterable<Uint8Array | string> | AsyncIterable<Uint8Array | string>

/** Git ran, and refused. */
export class GitFailure extends XmsgError {}

/** For `.catch`, where git's refusal is an answer. */
export function ifRefused(error: unknown): undefined {
  if (!(error instanceof GitFailure)) throw error
  return undefined
}

/** Records, each ended by a NUL, as git takes them with `-z`. */
export function records(items: Iterable<string>): string {
  return Array.from(items, (item) => `${item}\0`).join('')
}

export class Git {
  /** `signal` ends a command that is running. `options` come before each command. */
  constructor(
    private readonly signal: AbortSignal | undefined,
    private readonly options: string[] = [],
    private readonly variables: Record<string, string> = {},
  ) {}

  with(options: string[], variables: Record<string, string> = {}): Git {
    return new Git(this.signal, [...this.options, ...options], { ...this.variables, ...variables })
  }

  async run(args: string[], input: Input = []): Promise<{ output: Buffer; errors: string }> {
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name))
    const child = spawn(
      'git',
      [...SAFE_SETTINGS.flatMap((setting) => ['-c', setting]), ...this.options, ...args],
      {
        env: { ...Object.fromEntries(inherited), ...SAFE_VARIABLES, ...this.variables },
        signal: this.signal,
      },
    )
    const feeding = pipeline(typeof input === 'string' ? [input] : input, child.stdin).then(
      () => undefined,
      (error: Error) => error,
    )
    const [output, errors, [code]] = await Promise.all([
      buffer(child.stdout),
      text(child.stderr),
      once(child, 'close') as Promise<[number | null]>,
    ]).catch((error: unknown) => {
      this.signal?.throwIfAborted()
      const cause =
        systemCode(error) === 'ENOENT' ? 'is not on PATH' : `could not be run (${messageOf(error)})`
      throw new XmsgError(
        'unavailable',
        `a project needs git, which ${cause}; install it, or send the whole folder by its path`,
      )
    })
    const inputError = await feeding
    // Git may end without reading its input, which is no fault of that input.
    if (inputError && !/^(EPIPE|ERR_STREAM)/.test(systemCode(inputError) ?? '')) throw inputError
    if (code === 0) return { output, errors }
    const said = errors.trim().slice(-500)
    if (said.includes('No space left')) throw new XmsgError('storage_full', `git ${args[0]} failed: ${said}`)
    throw new GitFailure('bad_request', `git ${args[0]} failed: ${said}`)
  }

  /** Its output, without the last line end. */
  async text(args: string[], input?: Input): Promise<string> {
    return (await this.run(args, input)).output.toString().replace(/\n$/, '')
  }

  /** The records of a command with `-z`. */
  async list(args: string[], input?: Input): Promise<string[]> {
    return (await this.run(args, input)).output.toString().split('\0').slice(0, -1)
  }
}
