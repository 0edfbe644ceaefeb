import { createHash } from 'node:crypto'
import { mkdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf, systemCode, toXmsgError, XmsgError } from '../wire/errors.js'
import { IDENTITIES_FOLDER } from '../platform/locations.js'
import { withLock } from '../platform/lock.js'
import type { Reclaim } from '../wire/types.js'
import { writeWholeFile } from '../platform/whole-file.js'

const FORMAT_VERSION = 1
const MAX_RECLAIMS = 32

/**
 * The addresses that one key has held, the last used first. There are several because one state folder may
 * serve several daemons, even on one socket, and nothing tells them apart but which secret each accepts.
 */
export interface IdentityFile {
  readonly reclaims: readonly Reclaim[]
  /** Puts this one first, in place of its earlier secret. */
  remember(reclaim: Reclaim): Promise<void>
}

/** Readable, and safe for any key: the hash tells apart keys that look alike here. */
function fileName(key: string): string {
  const hash = createHash('sha256').update(key).digest('hex').slice(0, 32)
  return `${key.replace(/[^\w-]/g, '_').slice(0, 40)}.${hash}.json`
}

function isReclaim(value: Partial<Reclaim> | null): boolean {
  return typeof value?.id === 'string' && typeof value.secret === 'string'
}

async function load(path: string): Promise<Reclaim[]> {
  const unusable = (why: string): XmsgError =>
    new XmsgError('internal', `the identity file ${path} ${why}; restore it, or remove it for a new address`)
  let stored: { version?: unknown; reclaims?: unknown } | null
  try {
    stored = JSON.parse(await readFile(path, 'utf8')) as typeof stored
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return []
    // The parser's own message would quote the secrets.
    throw unusable(error instanceof SyntaxError ? 'is damaged' : `can't be read (${messageOf(error)})`)
  }
  if (typeof stored?.version === 'number' && stored.version > FORMAT_VERSION) {
    throw new XmsgError('internal', `the identity file ${path} is from a newer xmsg-attachments; upgrade`)
  }
  if (!Array.isArray(stored?.reclaims) || !stored.reclaims.every(isReclaim)) throw unusable('is damaged')
  return stored.reclaims as Reclaim[]
}

/** Runs `work` on a key's identity file, which no other process uses meanwhile. */
export async function withIdentityFile<T>(
  stateDir: string,
  key: string,
  work: (file: IdentityFile) => Promise<T>,
): Promise<T> {
  const folder = join(stateDir, IDENTITIES_FOLDER)
  const path = join(folder, fileName(key))
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 })
    return await withLock(`${path}.lock`, async () => {
      const reclaims = await load(path)
      const remember = async (reclaim: Reclaim): Promise<void> => {
        if (reclaims[0]?.id === reclaim.id && reclaims[0].secret === reclaim.secret) return
        const kept = [reclaim, ...reclaims.filter(({ id }) => id !== reclaim.id)].slice(0, MAX_RECLAIMS)
        const text = `${JSON.stringify({ version: FORMAT_VERSION, key, reclaims: kept }, null, 2)}\n`
        await writeWholeFile(path, text, { replace: true, mode: 0o600 })
      }
      return work({ reclaims, remember })
    })
  } catch (error) {
    throw toXmsgError(error)
  }
}
