// Finds the place in a file's tree that `member`, `page` and `sheet` name.
import { quoted } from '../wire/arguments.js'
import { XmsgError } from '../wire/errors.js'
import { someOf } from './advice.js'
import { findMember } from './member-paths.js'
import { checkApplies, type PlaceRequest } from './options.js'
import { type Node, Unreadable, type ViewedFile } from './tree.js'

/** The file that a caller's `member` names, or the whole one. */
export interface Place {
  file: ViewedFile
  /** What goes before the path of one of its own members, to name that from the top. */
  prefix: string
  open(): Promise<Node>
}

export function memberPlace(file: ViewedFile, path: string): Place {
  return {
    file,
    prefix: `${path}/`,
    async open() {
      const node = await file.open()
      if (node.kind !== 'archive') return node
      const nested = new Unreadable('It is an archive inside an archive, which is not opened.')
      throw Object.assign(nested, { format: node.name })
    },
  }
}

export async function findPlace(whole: ViewedFile, member?: string): Promise<Place> {
  if (member === undefined) return { file: whole, prefix: '', open: () => whole.open() }
  const node = await whole.open()
  checkApplies(node, { member })
  const members = await node.members!()
  const found = findMember(members, member)
  return memberPlace(await members.open(found), found.path)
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
