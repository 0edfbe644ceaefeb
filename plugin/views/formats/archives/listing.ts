import { writeFile } from 'node:fs/promises'
import { listedPath } from '../../member-paths.js'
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
  notes: string[]
}

/** Gathers an archive's members, within the bounds. */
export class Listing {
  /** Of two members with one path, the later is the one that unpacking would leave. */
  private readonly members = new Map<string, StoredMember>()
  private entries = 0
  private specials = 0
  private bytes = 0
  private pathCharacters = 0

  add(member: StoredMember): void {
    this.count()
    this.pathCharacters += member.path.length
    if (member.path.length > MAX_PATH_CHARACTERS || this.pathCharacters > MAX_ALL_PATHS_CHARACTERS) {
      throw new Unreadable(
        "Its members' paths are too long: the limit is 4,096 characters each, and 16 million in all.",
      )
    }
    const path = listedPath(member.path)
    if (path.split('/').includes('..')) {
      throw new Unreadable(
        `It has a member ${JSON.stringify(path.slice(0, 100))}, whose path leads out of the archive, so it is not safe to unpack.`,
      )
    }
    if ((this.bytes += member.size) > MAX_EXPANDED_BYTES) throw expandsTooFar()
    this.members.set(path, { ...member, path })
  }

  /** A second name for an earlier member. */
  addHardLink(path: string, target: string): void {
    const member = this.members.get(listedPath(target.slice(0, MAX_PATH_CHARACTERS)))
    if (member) this.add({ ...member, path })
    else this.skip('special')
  }

  skip(kind: 'folder' | 'special'): void {
    this.count()
    if (kind === 'special') this.specials++
  }

  async writeTo(textPath: string): Promise<Contents> {
    const members = [...this.members.values()]
    await writeFile(textPath, members.map(({ size, path }) => `${size} ${path}\n`).join(''))
    return {
      members,
      notes: this.specials > 0 ? [`Symlinks, sparse files and devices are left out (${this.specials}).`] : [],
    }
  }

  private count(): void {
    if (++this.entries > MAX_MEMBERS) throw tooManyMembers()
  }
}
