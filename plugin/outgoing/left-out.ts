// What stays behind when a folder, a project or a patch is sent.

/** In the order in which a sender most needs to hear of them. */
const REASONS = [
  'looks like a secret',
  'protected',
  "can't be read",
  'has a git filter, such as LFS or git-crypt',
  'a repository of its own, to be sent as a project',
  'outside the sparse checkout',
  'a name that a zip cannot hold',
  'a name that is not UTF-8',
  'not among the unpacked files',
  "git's own data",
  'a symlink',
  'not a regular file',
] as const

export type Reason = (typeof REASONS)[number]

/** The reasons, by the path from the folder that is sent. */
export type LeftOut = Map<string, Reason>

/** The list goes to a terminal or into a model's context, so it has an end. */
const MAX_NAMED = 30

/** A name with a line end must not pass for two. */
export function shownPath(path: string): string {
  return /[\p{Cc}\p{Zl}\p{Zp}]/u.test(path) ? JSON.stringify(path) : path
}

/** Names each, as `.env (looks like a secret)`. A long list is cut, and ends with a count of the rest. */
export function describeLeftOut(leftOut: ReadonlyMap<string, string>, maxNamed = MAX_NAMED): string[] {
  const rank = (reason: string): number => REASONS.indexOf(reason as Reason)
  const named = [...leftOut]
    .sort(([a, whyA], [b, whyB]) => rank(whyA) - rank(whyB) || (a < b ? -1 : 1))
    .slice(0, maxNamed)
    .map(([path, reason]) => `${shownPath(path)} (${reason})`)
  return leftOut.size > maxNamed ? [...named, `and ${leftOut.size - maxNamed} more`] : named
}
