import { findMember, memberOpener } from './archives/members.js'
import type { FileInView } from './file.js'
import { openFile } from './open.js'
import { checkApplies } from './options.js'

/** The member of an archive that a caller named, under its listed path. */
export async function namedMember(
  file: FileInView,
  member: string,
): Promise<{ path: string; file: FileInView }> {
  const archive = await openFile(file)
  checkApplies(archive, { member })
  const found = findMember(archive.outline.members!, member)
  return { path: found.path, file: await (await memberOpener(archive.file))(found) }
}
