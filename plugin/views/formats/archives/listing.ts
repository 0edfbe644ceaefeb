import { writeFile } from 'node:fs/promises'
import { listingOf } from '../../members/groups.js'
import { listedPath, withoutDotSlash } from '../../members/paths.js'
import { expandsTooFar, MAX_EXPANDED_BYTES, type Member, Unreadable } from '../../tree.js'

const MAX_PATH_CHARACTERS = 4096
const MAX_ALL_PATHS_CHARACTERS = 16 * 1024 ** 2

export const MAX_MEMBERS = 100_000

export function tooManyMembers(): Unreadable {
  return new Unreadable('It has more than 100,000 members, the limit.')
}

export interface StoredMember extends Member {
  /** Where its stored bytes lie in the archive. */
  start: number
  storedSize: number
  deflated?: boolean
  crc32?: number
  /** A sentence on why it can't be read. */
  fault?: string
}

/** What is kept of an archive, beside the text that lists it. */
export interface Contents {
  members: StoredMember[]
  folders: string[]
  specials: string[]
  mayBeCutOff: boolean
  notes: string[]
}

/** Gathers an archive's members, within the bounds. */
export class Listing {
  /** Sentences for the model. */
  readonly notes: string[] = []
  mayBeCutOff = false
  private readonly members = new Map<string, StoredMember>()
  /** The listed path of each name as it is stored. */
  private readonly paths = new Map<string, string>()
  private readonly others = { folder: [] as string[], special: [] as string[] }
  private entries = 0
  private bytes = 0
  private pathCharacters = 0
  private replaced = 0
  private renamed = 0

  /** `storedName` tells apart two names that read alike, as the same word in two encodings does. */
  add(member: StoredMember, storedName = member.path): void {
    const wanted = this.count(member.path)
    if (wanted.split('/').includes('..')) {
      throw new Unreadable(
        `It has a member ${JSON.stringify(wanted.slice(0, 100))}, whose path leads out of the archive, so it is not safe to unpack.`,
      )
    }
    if ((this.bytes += member.size) > MAX_EXPANDED_BYTES) throw expandsTooFar()
    const name = withoutDotSlash(storedName)
    let path = this.paths.get(name)
    // Of two members with one name, the later is the one that unpacking would leave.
    const replacesEarlier = path !== undefined || undefined
    if (path !== undefined) this.replaced++
    else for (path = wanted; this.members.has(path);) path = `${wanted} (${++this.renamed + 1})`
    this.paths.set(name, path)
    const own = withoutDotSlash(member.path)
    // Two names in different encodings would become one file, so the later keeps its number.
    const isAsListed = own === path || (own === wanted && this.members.get(wanted)?.storedPath === undefined)
    this.members.set(path, { ...member, path, storedPath: isAsListed ? undefined : own, replacesEarlier })
  }

  /** A second name for an earlier member. */
  addHardLink(path: string, storedName: string, storedTarget: string): void {
    const member = this.members.get(this.paths.get(withoutDotSlash(storedTarget)) ?? '')
    if (member) this.add({ ...member, path }, storedName)
    else this.addOther('special', path)
  }

  addOther(kind: 'folder' | 'special', path: string): void {
    const listed = this.count(kind === 'folder' && !path.endsWith('/') ? `${path}/` : path)
    if (listed !== '') this.others[kind].push(listed)
  }

  async writeTo(textPath: string): Promise<Contents> {
    const members = [...this.members.values()]
    const { folder: folders, special: specials } = this.others
    await writeFile(textPath, listingOf(members))
    const counted = Object.entries({
      'Symlinks, sparse files and devices are left out': specials.length,
      'Members that a later one of the same name replaces are left out': this.replaced,
      'Members whose names read like an earlier one have a number added': this.renamed,
    })
    const notes = counted.filter(([, count]) => count > 0).map(([what, count]) => `${what} (${count}).`)
    return { members, folders, specials, mayBeCutOff: this.mayBeCutOff, notes: [...this.notes, ...notes] }
  }

  /** Counts an entry against the bounds, and gives its listed path. */
  private count(path: string): string {
    if (++this.entries > MAX_MEMBERS) throw tooManyMembers()
    this.pathCharacters += path.length
    if (path.length > MAX_PATH_CHARACTERS || this.pathCharacters > MAX_ALL_PATHS_CHARACTERS) {
      throw new Unreadable(
        "Its members' paths are too long: the limit is 4,096 characters each, and 16 million in all.",
      )
    }
    return listedPath(path)
  }
}
