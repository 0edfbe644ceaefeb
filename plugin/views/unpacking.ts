// What unpacking a file gives: the files that are safe to write, and why the others are not.
import { basename, dirname, join } from 'node:path/posix'
import { FORMATS } from './formats/index.js'
import { listedPath } from './members/paths.js'
import { findPlace, type Place } from './places.js'
import { type Format, HEAD_BYTES, type Member, type Members, Unreadable, type ViewedFile } from './tree.js'

const MAX_NAME_BYTES = 255
const MAX_PATH_BYTES = 2048
const MAX_DEPTH = 100
/** Also as the file systems that ignore some characters read it. A planted `.git/config` would run the sender's code. */
const GIT_FOLDER = /^(\.git|git~1)[. ]*$/i
const INVISIBLE = /\p{Cf}/gu

export interface InnerFile {
  /** Its true path, where the archive's list may show escapes. */
  path: string
  size: number
  executable?: boolean
  chunks(): AsyncIterable<Uint8Array>
}

/** No path leads out of it, or clashes with another. */
export interface ArchiveContents {
  files: InnerFile[]
  /** All of them, empty ones too. */
  folders: string[]
  /** The reasons, by path. */
  leftOut: Map<string, string>
}

/** With sentences for the model, such as on a checksum that was not verified. */
export type Unpacked = ({ archive: ArchiveContents } | { file: ViewedFile }) & { notes: string[] }

/** Nothing is wrong with the file, but it holds no others. */
export class NotAnArchive extends Unreadable {
  override readonly name = 'NotAnArchive'
}

/** The path to write, or undefined after noting why there is none. As with tar, an absolute path counts from the top. */
function safePath(stored: string, skippedSteps: number, leftOut: Map<string, string>): string | undefined {
  const steps = stored
    .split('/')
    .slice(skippedSteps)
    .filter((step) => step !== '' && step !== '.')
  const path = steps.join('/')
  const git = steps.findIndex((step) => GIT_FOLDER.test(step.replace(INVISIBLE, '')))
  const isTooLong =
    steps.length > MAX_DEPTH ||
    Buffer.byteLength(path) > MAX_PATH_BYTES ||
    steps.some((step) => Buffer.byteLength(step) > MAX_NAME_BYTES)
  if (steps.includes('..')) leftOut.set(path, 'leads out of the folder')
  else if (git >= 0) leftOut.set(steps.slice(0, git + 1).join('/'), "git's own data")
  else if (isTooLong || path.includes('\0'))
    leftOut.set(path.slice(0, MAX_NAME_BYTES), 'a name that no file can have')
  else return path
  return undefined
}

function contentsOf(members: Members, folder = ''): ArchiveContents {
  const leftOut = new Map<string, string>()
  const pathOf = (stored: string): string | undefined =>
    safePath(stored, folder.split('/').length - 1, leftOut)
  const folders = new Set<string>()
  const addFolder = (path: string): void => {
    for (let each = path; each !== '.' && each !== '' && !folders.has(each); each = dirname(each))
      folders.add(each)
  }

  const byPath = new Map<string, Member>()
  for (const member of members.byPath.values()) {
    const path = pathOf(member.storedPath ?? member.path)
    if (path === undefined) continue
    if (member.replacesEarlier || byPath.has(path)) leftOut.set(path, 'an earlier member of this name')
    byPath.set(path, member)
    addFolder(dirname(path))
  }
  // A folder's own entry is known only as it is listed, which may be another spelling of one that is here already.
  const listed = new Set(Array.from(folders, listedPath))
  for (const stored of members.folders ?? []) {
    const path = pathOf(stored)
    if (path && !listed.has(path)) addFolder(path)
  }
  for (const stored of members.specials ?? []) {
    const path = pathOf(stored)
    if (path) leftOut.set(path, 'a symlink, sparse file or device')
  }

  const files: InnerFile[] = []
  for (const [path, member] of byPath) {
    if (path === '' || folders.has(path)) {
      leftOut.set(path || '.', 'a file with the name of a folder')
      continue
    }
    async function* chunks(): AsyncGenerator<Uint8Array> {
      try {
        yield* (await members.open(member)).chunks()
      } catch (error) {
        throw error instanceof Unreadable
          ? new Unreadable(`Member ${JSON.stringify(member.path)}: ${error.message}`)
          : error
      }
    }
    files.push({ path, size: member.size, executable: ((member.mode ?? 0) & 0o100) !== 0, chunks })
  }
  return { files, folders: [...folders], leftOut }
}

/** Git takes a folder with these for a repository's own, whatever its name, and runs what the settings there name. */
function repositoryNotes({ files, folders }: ArchiveContents): string[] {
  const paths = new Set([...folders, ...files.map(({ path }) => path)])
  const found = files
    .filter(({ path }) => basename(path) === 'HEAD')
    .map(({ path }) => dirname(path))
    .find((folder) => ['refs', 'commondir'].some((name) => paths.has(join(folder, name))))
  if (found === undefined) return []
  const where = found === '.' ? 'The new folder' : `Its folder ${JSON.stringify(found)}`
  return [`${where} is a bare git repository. Do not run git in it: its settings may run the sender's code.`]
}

/** Only these formats are asked, since the others may fail on a file that is merely to be written out. */
async function packingOf(file: ViewedFile): Promise<Format | undefined> {
  const head = await file.slice(0, HEAD_BYTES)
  for (const format of FORMATS)
    if ((format.isBundle || format.decompress) && (await format.recognises(head, file))) return format
  return undefined
}

/** The file inside a compressed one, unless that is a bundle. It is not opened, so it may be anything. */
async function decompressed({ file, isGroup }: Place): Promise<Unpacked | undefined> {
  const inner = isGroup ? undefined : await (await packingOf(file))?.decompress?.(file)
  return inner && !(await packingOf(inner.file))?.isBundle ? inner : undefined
}

/** `member` names a folder, a glob, or an archive inside this one. Throws `Unreadable`. */
export async function unpack(whole: ViewedFile, member?: string): Promise<Unpacked> {
  const place = await findPlace(whole, member)
  const lone = await decompressed(place)
  if (lone) return lone
  const node = await place.open()
  if (node.kind !== 'archive') throw new NotAnArchive(`It is a ${node.name} file, and not an archive.`)
  const members = await node.members!()
  if (members.mayBeCutOff)
    throw new Unreadable('Its end is missing, so it may lack its last members; ask for it again.')
  const archive = contentsOf(members, place.folder)
  const unverified = node.notes?.filter((note) => note.includes('checksum')) ?? []
  return { archive, notes: [...unverified, ...repositoryNotes(archive)] }
}
