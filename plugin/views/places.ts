// Finds the place in a file's tree that `member`, `page` and `sheet` name.
import { quoted } from '../argument-checks.js'
import { XmsgError } from '../wire/errors.js'
import { someOf } from './advice.js'
import { folderNode, globNode } from './members/groups.js'
import { globTest, isGlob, listedPath, noSuchMember } from './members/paths.js'
import { checkApplies, type PlaceRequest } from './options.js'
import { type Member, type Members, type Node, Unreadable, type ViewedFile } from './tree.js'

/** How many archives may lie around one that is still opened. */
const MAX_DEPTH = 4
const MAX_MEMBER_CHARACTERS = 25_000

/** A whole file, or what a caller's `member` names in it. */
export interface Place {
  /** For a group, the archive that it is of. */
  file: ViewedFile
  /** What goes before the path of one of its members, to name that from the top. */
  prefix: string
  /** How many files lie around it. */
  depth: number
  /** True for the members in a folder, or those that a glob matches. It opens as an archive of only those. */
  isGroup?: boolean
  /** For a folder: its path in `file`, which the paths of its members begin with. */
  folder?: string
  open(): Promise<Node>
}

export function wholePlace(file: ViewedFile): Place {
  return { file, prefix: '', depth: 0, open: () => file.open() }
}

/** One of the `members` of the node at `outer`. */
export async function memberPlace(outer: Place, members: Members, member: Member): Promise<Place> {
  const file = await members.open(member)
  const depth = outer.depth + 1
  async function open(): Promise<Node> {
    const node = await file.open()
    if (depth <= MAX_DEPTH || !node.members) return node
    const tooDeep = new Unreadable(
      `It lies inside ${depth} other files, and what it holds is opened only up to ${MAX_DEPTH}.`,
    )
    if (node.kind === 'archive') throw Object.assign(tooDeep, { format: node.name })
    return { ...node, members: () => Promise.reject(tooDeep) }
  }
  return { file, prefix: `${outer.prefix}${member.path}/`, depth, open }
}

/** A path means a member if it can, else something inside a member, else a folder, else a glob. */
async function placeIn(outer: Place, path: string): Promise<Place> {
  const node = await outer.open()
  if (outer.depth > 0 && !node.members)
    throw new XmsgError(
      'bad_request',
      `${quoted(outer.prefix.slice(0, -1))} is a ${node.name} file, which has no members`,
    )
  checkApplies(node, { member: path })
  const members = await node.members!()
  const exact = members.byPath.get(path) ?? members.byPath.get(path.replace(/^\//, ''))
  if (exact) return memberPlace(outer, members, exact)
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
    const around = members.byPath.get(path.slice(0, end))
    if (around) return placeIn(await memberPlace(outer, members, around), path.slice(end + 1))
  }
  const asFolder = path.endsWith('/') ? path : `${path}/`
  for (const folder of asFolder === '/' ? [''] : [asFolder, asFolder.replace(/^\//, '')]) {
    const found = folderNode(node, members, folder)
    if (found) return { ...outer, isGroup: true, folder, open: () => Promise.resolve(found) }
  }
  if (asFolder === '/') throw new Unreadable('It holds no files.')
  const matched = isGlob(path) && globNode(node, members, await globTest(path))
  if (matched) return { ...outer, isGroup: true, open: () => Promise.resolve(matched) }
  throw noSuchMember(members, path, outer.prefix)
}

export async function findPlace(whole: ViewedFile, member?: string): Promise<Place> {
  if (member === undefined) return wholePlace(whole)
  if (member.length > MAX_MEMBER_CHARACTERS)
    throw new XmsgError('bad_request', 'member is too long to be a path')
  return placeIn(wholePlace(whole), listedPath(member))
}

/** The node in the form that a request asks for, where it has that form. */
export async function inForm(node: Node, { rendered, ocr, encoding }: PlaceRequest): Promise<Node> {
  const shown = rendered && node.rendered ? await node.rendered({ encoding }) : node
  return ocr && shown.recognised ? shown.recognised() : shown
}

function sheetNamed(sheets: Node[], name: string): Node {
  const loosely = (text: string): string => text.normalize('NFC').trim().toLowerCase()
  const found =
    sheets.find((sheet) => sheet.name === name) ??
    sheets.find((sheet) => loosely(sheet.name) === loosely(name))
  if (found) return found
  const names = someOf(
    sheets.map((sheet) => quoted(sheet.name)),
    600,
  )
  throw new XmsgError('bad_request', `there is no sheet ${quoted(name)}; the sheets are ${names}`)
}

/** Undefined when the request is for all of the node. */
export async function chosenParts(node: Node, { page, sheet }: PlaceRequest): Promise<Node[] | undefined> {
  if (!node.children || (!page && sheet === undefined)) return undefined
  const parts = await node.children()
  if (!page) return [sheetNamed(parts, sheet!)]
  if (page.first > parts.length) {
    throw new XmsgError('bad_request', `there is no page ${page.first}; the last is ${parts.length}`)
  }
  return parts.slice(page.first - 1, page.last)
}
