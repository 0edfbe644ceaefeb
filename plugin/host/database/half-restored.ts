import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { RESTORING_FOLDER } from '../../platform/locations.js'
import { XmsgError } from '../../wire/errors.js'

/** A daemon on a state that is half there would give every agent a new address, and so would a backup of it. */
export function refuseHalfRestored(folders: string[]): void {
  const folder = folders.find((folder) => existsSync(join(folder, RESTORING_FOLDER)))
  if (folder === undefined) return
  throw new XmsgError(
    'unavailable',
    `a restore into ${folder} has not finished; if it was killed, run \`xmsg-attachments restore\` again`,
  )
}
