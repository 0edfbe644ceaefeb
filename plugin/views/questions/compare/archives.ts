// Two archives: the members that were added, removed or changed.
import { XmsgError } from '../../../wire/errors.js'
import { reasonOf } from '../../advice.js'
import { listedPath } from '../../members/paths.js'
import { topFolder } from '../../members/top-folder.js'
import { type Member, type Members, type Node, Unreadable } from '../../tree.js'
import {
  type Comparison,
  haveSameBytes,
  inOlder,
  excerptOf,
  type Request,
  type Version,
} from './comparison.js'

/** With fewer members than this, two archives are listed even if they share none. */
const FEW_MEMBERS = 20

/** An archive's members by their paths below `top`. */
interface Tree {
  members: Members
  top: string
  byPath: Map<string, Member>
}

/** The archive as it is, and without each of the first folders that hold all of it. */
function treesOf(members: Members): Tree[] {
  const all = [...members.byPath.values()]
  const names = topFolder(all).split('/').slice(0, 4)
  return names.map((_, depth) => {
    const top = names
      .slice(0, depth)
      .map((name) => `${name}/`)
      .join('')
    return { members, top, byPath: new Map(all.map((member) => [member.path.slice(top.length), member])) }
  })
}

/** The two, each without the top folders whose leaving out makes the most paths agree. */
async function aligned(newer: Node, older: Node): Promise<{ now: Tree; then: Tree; shared: number }> {
  const olderTrees = treesOf(await inOlder(() => older.members!()))
  return treesOf(await newer.members!())
    .flatMap((now) =>
      olderTrees.map((then) => ({
        now,
        then,
        shared: [...now.byPath.keys()].filter((path) => then.byPath.has(path)).length,
      })),
    )
    .reduce((best, pair) => (pair.shared > best.shared ? pair : best))
}

/** A member's path in the newer archive and in the older. It may be given with the top folder of either, or with none. */
export async function counterparts(newer: Node, older: Node, member: string): Promise<[string, string]> {
  if (!newer.members || !older.members)
    throw new XmsgError(
      'bad_request',
      `member applies to both files, but the ${newer.members ? 'older' : 'newer'} has no members`,
    )
  const { now, then } = await aligned(newer, older)
  const path = listedPath(member)
  const below = [now.top, then.top, '']
    .filter((top) => path.startsWith(top))
    .map((top) => path.slice(top.length))
  const rest =
    below.find((path) => now.byPath.has(path) || then.byPath.has(path)) ??
    below.reduce((a, b) => (b.length < a.length ? b : a))
  return [now.top + rest, then.top + rest].map((path) => path || '/') as [string, string]
}

async function changeOf(
  now: Tree,
  then: Tree,
  path: string,
): Promise<[verb: string, detail: string] | undefined> {
  const [member, former] = [now.byPath.get(path)!, then.byPath.get(path)]
  if (!former) return ['added', `${member.size} bytes`]
  if (member.size !== former.size) return ['changed', `${former.size} to ${member.size} bytes`]
  try {
    const isSame = await haveSameBytes(await now.members.open(member), await then.members.open(former))
    if (!isSame) return ['changed', `${member.size} bytes`]
    const [runs, ran] = [member, former].map(({ mode }) => mode && (mode & 0o100) > 0)
    if (typeof runs !== 'boolean' || typeof ran !== 'boolean' || runs === ran) return undefined
    return ['changed', runs ? 'only made executable' : 'only no longer executable']
  } catch (error) {
    if (error instanceof Unreadable) return ['not compared', error.message]
    throw error
  }
}

export async function compareArchives(newer: Version, older: Version, request: Request): Promise<Comparison> {
  const { now, then, shared } = await aligned(newer.node, older.node)
  const count = now.byPath.size + then.byPath.size
  if (shared === 0 && count > FEW_MEMBERS) {
    const reason = `They have nothing in common: none of the older's ${then.byPath.size} paths is among the newer's ${now.byPath.size}. Get an overview of each.`
    return { view: 'summary', changes: count, reason }
  }
  const lists: Record<string, string[]> = { changed: [], added: [], removed: [], 'not compared': [] }
  for (const [path, member] of now.byPath) {
    request.settings.signal.throwIfAborted()
    const [verb, detail] = (await changeOf(now, then, path)) ?? []
    if (verb) lists[verb]!.push(`${verb} ${newer.prefix}${member.path} (${detail})`)
  }
  for (const [path, member] of then.byPath)
    if (!now.byPath.has(path))
      lists.removed!.push(`removed ${older.prefix}${member.path} (${member.size} bytes)`)

  const lines = Object.values(lists).flatMap((list) => list.sort())
  const notes = [
    now.top !== then.top &&
      `The newer's folder "${now.top || '/'}" is taken for the older's "${then.top || '/'}".`,
    ...new Set([newer, older].flatMap(({ node }) => node.notes ?? [])),
  ]
  if (lines.length === 0)
    return { view: 'summary', changes: 0, ...reasonOf('Their members have the same contents.', ...notes) }
  const counts = Object.entries(lists).flatMap(([verb, { length }]) =>
    length > 0 ? [`${length} ${verb}`] : [],
  )
  const { text, reason, ...range } = await excerptOf(lines.slice(request.offset), lines.length, request)
  return {
    ...range,
    changes: lines.length,
    ...reasonOf(
      `Members: ${counts.join(', ')}. Call again with member: PATH for its diff.`,
      reason,
      ...notes,
    ),
    block: { type: 'text', text },
  }
}
