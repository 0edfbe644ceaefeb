// The overview of an archive: its folders, its top files, and how its README begins.
import { counted } from '../../../utilities/counted.js'
import type { Opened } from '../../results.js'
import { type Draft, layOut, shareOf } from '../../brief.js'
import type { Room } from '../../text/excerpt.js'
import { textByLines } from '../../text/plain.js'
import { type Member, type Members, type Section, Unreadable } from '../../tree.js'
import { topFolder } from '../../members/top-folder.js'
import { startOf } from './document.js'

/** An archive with no more files is listed whole. */
const FEW_FILES = 40
const ENOUGH_FOLDERS = 70
const README_BYTES = 1000

const sizeOf = (members: Member[]): string =>
  `${counted(members.length, 'file')}, ${members.reduce((sum, { size }) => sum + size, 0)} bytes`

/** The members under each folder that is `depth` or fewer levels below `top`. */
function foldersOf(members: Member[], top: string, depth: number): Map<string, Member[]> {
  const folders = new Map<string, Member[]>()
  for (const member of members) {
    let path = top
    for (const name of member.path.slice(top.length).split('/').slice(0, -1).slice(0, depth)) {
      path += `${name}/`
      if (!folders.get(path)?.push(member)) folders.set(path, [member])
    }
  }
  return folders
}

async function readmeOf(members: Members, files: Member[], prefix: string, room: Room): Promise<Section[]> {
  const readme = files.find(({ path }) => /(^|\/)readme(\.(md|markdown|txt|rst|adoc))?$/i.test(path))
  if (!readme) return []
  try {
    const node = await (await members.open(readme)).open()
    if (node.kind !== 'text') return []
    const entries = await startOf(await textByLines(node), {
      ...room,
      bytes: Math.min(room.bytes, README_BYTES),
    })
    return [{ title: `member ${prefix}${readme.path}`, entries }]
  } catch (error) {
    // It is listed all the same, and reading it gives the cause.
    if (error instanceof Unreadable) return []
    throw error
  }
}

export async function archiveOverview({ node, prefix }: Opened, room: Room): Promise<Draft> {
  const members = await node.members!()
  const all = [...members.byPath.values()]
  if (all.length === 0) throw new Unreadable('The archive has no files.')
  const top = topFolder(all)
  const topFiles = all.filter(({ path }) => !path.includes('/', top.length))
  const listed = all.length <= FEW_FILES ? all : topFiles

  let folders = foldersOf(all, top, 1)
  for (const depth of [2, 3, 4]) {
    const deeper = foldersOf(all, top, depth)
    if (deeper.size <= ENOUGH_FOLDERS) folders = deeper
  }
  const sections: Section[] = [
    {
      title: `folders; in all ${sizeOf(all)}`,
      entries: [...folders.keys()].sort().map((path) => `${prefix}${path} ${sizeOf(folders.get(path)!)}`),
    },
    {
      title: listed === all ? 'files' : 'files at the top',
      entries: listed.map(({ path, size }) => `${prefix}${path} ${size} bytes`),
    },
  ].filter(({ entries }, at) => at === 0 || entries.length > 0)
  return {
    lines: layOut([...sections, ...(await readmeOf(members, topFiles, prefix, shareOf(room, 0.3)))], room),
    advice:
      'Give a path as member, to this tool or to read_attachment; search_attachment looks through all files.',
    notes: [],
  }
}
