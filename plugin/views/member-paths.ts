// The paths by which members are listed and asked for.
import { basename } from 'node:path/posix'
import { XmsgError } from '../wire/errors.js'
import type { Member, Members } from './tree.js'

/** A member's path as it is listed and asked for: on one line, and without a leading `./`. */
export function listedPath(path: string): string {
  return path
    .replace(/^(\.\/)+/, '')
    .replace(
      /[\p{Cc}\p{Zl}\p{Zp}]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .normalize('NFC')
}

export function findMember({ byPath }: Members, given: string): Member {
  const path = listedPath(given)
  const found = byPath.get(path)
  if (found) return found
  const near = [...byPath.values()].filter(
    (member) => basename(member.path) === basename(path) || member.path.startsWith(path),
  )
  const paths = near.slice(0, 3).map((member) => JSON.stringify(member.path.slice(0, 200)))
  const advice =
    paths.length > 0
      ? `give a whole path, such as ${paths.join(' or ')}`
      : 'read the archive without member for its list'
  throw new XmsgError(
    'bad_request',
    `the archive has no member ${JSON.stringify(given.slice(0, 200))}; ${advice}`,
  )
}
