import { createHash } from 'node:crypto'
import { access, mkdir, readdir, readFile, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { ifMissing, messageOf, systemCode } from '../../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { IDENTITIES_FOLDER } from '../../platform/locations.js'
import { withLock } from '../../platform/lock.js'
import type { Reclaim } from '../../wire/types.js'
import { SANDBOX_ADVICE } from '../transports/errors.js'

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
  /** Drops one address, and the file with its last. */
  forget(id: string): Promise<void>
}

/** Readable, and safe for any key: the hash tells apart keys that look alike here. */
function fileName(key: string): string {
  const hash = createHash('sha256').update(key).digest('hex').slice(0, 32)
  return `${key.replace(/[^\w-]/g, '_').slice(0, 40)}.${hash}.json`
}

function pathOf(stateDir: string, key: string): string {
  return join(stateDir, IDENTITIES_FOLDER, fileName(key))
}

export function hasIdentityFile(stateDir: string, key: string): Promise<boolean> {
  return access(pathOf(stateDir, key)).then(
    () => true,
    () => false,
  )
}

/** The address that was used last. The file is only ever replaced whole, so reading it needs no lock. */
export async function lastReclaim(stateDir: string, key: string): Promise<Reclaim | undefined> {
  return (await load(pathOf(stateDir, key)))[0]
}

/** Removes its lock too, so it is only for a key that is no longer in use. */
export async function removeIdentityFile(stateDir: string, key: string): Promise<void> {
  for (const ending of ['', '.lock']) await rm(pathOf(stateDir, key) + ending, { force: true })
}

/** The keys that have an identity file. A file that does not tell its key is passed to `onDamaged`. */
export async function identityKeys(stateDir: string, onDamaged: (path: string) => void): Promise<string[]> {
  const folder = join(stateDir, IDENTITIES_FOLDER)
  const keys: string[] = []
  for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
    if (!/\.[0-9a-f]{32}\.json$/.test(name)) continue
    const path = join(folder, name)
    const key = await readFile(path, 'utf8')
      .then((text) => (JSON.parse(text) as { key?: unknown }).key)
      .catch(() => undefined)
    if (typeof key === 'string' && fileName(key) === name) keys.push(key)
    else onDamaged(path)
  }
  return keys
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
  const path = pathOf(stateDir, key)
  const save = async (reclaims: Reclaim[]): Promise<void> => {
    const text = `${JSON.stringify({ version: FORMAT_VERSION, key, reclaims }, null, 2)}\n`
    const { writeWholeFile } = await import('../../platform/whole-file.js')
    if (reclaims.length > 0) await writeWholeFile(path, text, { replace: true, mode: 0o600 })
    else await rm(path, { force: true })
  }
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    return await withLock(`${path}.lock`, async () => {
      const reclaims = await load(path)
      const without = (id: string): Reclaim[] => reclaims.filter((reclaim) => reclaim.id !== id)
      const remember = async (reclaim: Reclaim): Promise<void> => {
        if (reclaims[0]?.id === reclaim.id && reclaims[0].secret === reclaim.secret) return
        await save([reclaim, ...without(reclaim.id)].slice(0, MAX_RECLAIMS))
      }
      return work({ reclaims, remember, forget: (id) => save(without(id)) })
    })
  } catch (error) {
    if (!['EROFS', 'EACCES', 'EPERM'].includes(systemCode(error) ?? '')) throw toXmsgError(error)
    throw new XmsgError(
      'unavailable',
      `cannot write to ${dirname(path)} (${systemCode(error)}); give --state-dir a folder of your own. ${SANDBOX_ADVICE}`,
      { cause: error },
    )
  }
}
