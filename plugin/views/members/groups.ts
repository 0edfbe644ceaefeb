// Some of an archive's members as a node of their own: those in a folder, or those that a glob matches.
import { counted } from '../../utilities/counted.js'
import { bufferBytes } from '../bytes.js'
import { GLOB_REACH } from './paths.js'
import { UTF_8 } from '../text/encoding.js'
import type { Member, Members, Node } from '../tree.js'

type Test = (path: string) => boolean

export function listingOf(members: Iterable<Member>): string {
  return Array.from(members, ({ size, path }) => `${size} ${path}\n`).join('')
}

/** One level: the folders in it, each with the size and count of all below it, and then its files. */
function folderListing({ byPath, folders = [] }: Members, folder: string): string {
  const inner = new Map<string, { size: number; files: number }>()
  const totalsFor = (path: string): { size: number; files: number } | undefined => {
    const end = path.indexOf('/', folder.length) + 1
    if (end === 0) return undefined
    const name = path.slice(0, end)
    if (!inner.has(name)) inner.set(name, { size: 0, files: 0 })
    return inner.get(name)
  }
  const own: Member[] = []
  for (const member of byPath.values()) {
    const totals = totalsFor(member.path)
    if (totals) [totals.size, totals.files] = [totals.size + member.size, totals.files + 1]
    else own.push(member)
  }
  folders.forEach(totalsFor)
  const groups = Array.from(inner, ([path, { size, files }]) => ({
    size,
    path: `${path} (${counted(files, 'file')})`,
  }))
  return listingOf([...groups, ...own])
}

function groupNode(
  archive: Node,
  all: Members,
  isIn: Test,
  list: (members: Members) => string,
): Node | undefined {
  const members: Members = {
    byPath: new Map([...all.byPath].filter(([path]) => isIn(path))),
    open: (member) => all.open(member),
    folders: all.folders?.filter(isIn),
    specials: all.specials?.filter(isIn),
    mayBeCutOff: all.mayBeCutOff,
  }
  if (members.byPath.size === 0 && !members.folders?.length) return undefined
  return {
    kind: 'archive',
    name: archive.name,
    notes: archive.notes,
    members: () => Promise.resolve(members),
    text: () =>
      Promise.resolve({ bytes: bufferBytes(Buffer.from(list(members))), encoding: UTF_8, start: 0 }),
  }
}

/** `folder` ends in a slash, or is empty for the top. Undefined if there is no such folder. */
export function folderNode(archive: Node, all: Members, folder: string): Node | undefined {
  return groupNode(
    archive,
    all,
    (path) => path.startsWith(folder),
    (members) => folderListing(members, folder),
  )
}

/** Undefined if nothing matches. */
export function globNode(archive: Node, all: Members, matches: Test): Node | undefined {
  const node = groupNode(archive, { ...all, folders: [] }, matches, ({ byPath }) =>
    listingOf(byPath.values()),
  )
  return node && { ...node, notes: [...(node.notes ?? []), GLOB_REACH] }
}
