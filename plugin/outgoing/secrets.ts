// What was found of secrets in one outgoing file, and whether that is a warning or a refusal.
import { quoted } from '../argument-checks.js'
import { XmsgError } from '../wire/errors.js'
import { shownPath } from './left-out.js'
import type { SecretFind } from './secret-shapes.js'

export type SecretsRule = 'warn' | 'refuse'

const MAX_NAMED = 5

/** By default XMSG_SECRETS decides. A misspelt rule is an error, since it may have meant `refuse`. */
export function refusesSecrets(rule: string = process.env.XMSG_SECRETS || 'warn'): boolean {
  if (rule === 'warn' || rule === 'refuse') return rule === 'refuse'
  throw new XmsgError(
    'bad_request',
    `the rule on secrets (XMSG_SECRETS) is warn or refuse, not ${quoted(rule)}`,
  )
}

export class Secrets {
  /** True when the file as a whole looks like one. */
  isWholeFile = false
  /** True once a file alone has turned out not to be text, so that no more of it need be read. */
  isBinary = false
  /** By the path inside a zip or patch, which is empty for a file alone. Reading it again adds nothing. */
  private readonly byPath = new Map<string, { finds: SecretFind[]; count: number }>()

  add(path: string, { finds, count }: { finds: SecretFind[]; count: number }): void {
    if (count > 0) this.byPath.set(path, { finds, count })
  }

  /** A sentence without its end, such as `.env looks like a secret`. Undefined when nothing was found. */
  describe(name: string, what = 'a secret'): string | undefined {
    const files = [...this.byPath]
    const total = files.reduce((sum, [, { count }]) => sum + count, 0)
    if (total === 0) return this.isWholeFile ? `${name} looks like ${what}` : undefined
    // The first of each file comes before the second of any.
    const named = files
      .flatMap(([path, { finds }]) => finds.map((find, rank) => ({ path, rank, ...find })))
      .sort((a, b) => a.rank - b.rank)
      .slice(0, MAX_NAMED)
      .map(({ path, line, kind }) => `${kind} in ${path && `${shownPath(path)}, `}line ${line}`)
    if (total > named.length) named.push(`and ${total - named.length} more`)
    return `${name} ${this.isWholeFile ? 'looks' : 'holds what looks'} like ${what} (${named.join('; ')})`
  }

  /** Throws `denied` if anything was found. */
  refuse(name: string): void {
    const found = this.describe(name)
    if (found)
      throw new XmsgError(
        'denied',
        `${found}, and the user has chosen to refuse secrets (XMSG_SECRETS, --secrets)`,
      )
  }
}
