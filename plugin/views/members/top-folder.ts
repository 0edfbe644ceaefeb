import type { Member } from '../tree.js'

/** The folder that holds all of an archive's members, such as `project-1.2/`, or an empty string. */
export function topFolder(members: Member[]): string {
  let top = members[0]?.path.replace(/[^/]*$/, '') ?? ''
  for (const { path } of members) while (!path.startsWith(top)) top = top.replace(/[^/]*\/$/, '')
  return top
}
