// What MCP servers note about their sessions' addresses, so that commands can act as the same agents.
import { createHash } from 'node:crypto'
import { mkdir, readdir, readFile, rm, stat, utimes } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { defaultStateDir, IDENTITIES_FOLDER } from '../../platform/locations.js'
import { ifMissing } from '../../utilities/thrown.js'
import { cutToBytes } from '../../utilities/utf8.js'
import { stripUnsafe } from '../../wire/names.js'

/** Short enough that the label, with its suffix, fits the daemon's limit of 64. */
const MAX_FOLDER_BYTES = 59
const SESSION_ID = /^[\w-]{1,200}$/
/** No label holds `@`, so such a key is never that of an `--as`. */
const KEY_PREFIX = 'mcp@'

/**
 * A session's notes are files named by its id and one of these. `own` holds the label of its own address, `as`
 * the label that its server was last given instead, and `tokens` says that a token was made for its address.
 */
const ENDINGS = { own: '', as: '.as', tokens: '.tokens' }
type Note = keyof typeof ENDINGS

/** The key of the identity file of a session's own address. */
export function identityKeyOf(sessionId: string): string {
  return KEY_PREFIX + sessionId
}

export function sessionOfKey(key: string | undefined): string | undefined {
  return key?.startsWith(KEY_PREFIX) ? key.slice(KEY_PREFIX.length) : undefined
}

function suffixOf(sessionId: string): string {
  return `-${createHash('sha256').update(sessionId).digest('hex').slice(0, 4)}`
}

/** A session's own label: the working folder's name, and a few digits that tell sessions in one folder apart. */
export function labelFor(sessionId: string): string {
  const folder = stripUnsafe(basename(process.cwd())).replace(/[@·\s]+/g, '-')
  return (cutToBytes(folder, MAX_FOLDER_BYTES) || 'root') + suffixOf(sessionId)
}

export class SessionLabels {
  private readonly folder: string

  constructor(stateDir = defaultStateDir()) {
    this.folder = join(stateDir, IDENTITIES_FOLDER, 'mcp-labels')
  }

  async read(sessionId: string, note: Note): Promise<string | undefined> {
    return SESSION_ID.test(sessionId)
      ? readFile(this.pathOf(sessionId, note), 'utf8').catch(ifMissing)
      : undefined
  }

  /** Also counts as a use of the session. */
  async write(sessionId: string, note: Note, text: string): Promise<void> {
    const path = this.pathOf(sessionId, note)
    if ((await this.read(sessionId, note)) === text) return utimes(path, new Date(), new Date())
    const { writeWholeFile } = await import('../../platform/whole-file.js')
    await mkdir(this.folder, { recursive: true, mode: 0o700 })
    await writeWholeFile(path, text, { replace: true, mode: 0o600 })
  }

  async remove(sessionId: string, notes = Object.keys(ENDINGS) as Note[]): Promise<void> {
    for (const note of notes) await rm(this.pathOf(sessionId, note), { force: true })
  }

  /** Every session with a note, and when its server last connected, in epoch milliseconds. */
  async sessions(): Promise<{ sessionId: string; lastUsed: number }[]> {
    const lastUses = new Map<string, number>()
    for (const name of await this.names()) {
      const [sessionId = ''] = name.split('.')
      const stats = SESSION_ID.test(sessionId) && (await stat(join(this.folder, name)).catch(ifMissing))
      if (stats) lastUses.set(sessionId, Math.max(stats.mtimeMs, lastUses.get(sessionId) ?? 0))
    }
    return [...lastUses].map(([sessionId, lastUsed]) => ({ sessionId, lastUsed }))
  }

  /** The sessions whose own address has this label. */
  async labelled(label: string): Promise<string[]> {
    if (!/-[0-9a-f]{4}$/.test(label)) return []
    const candidates = (await this.names()).filter((name) => label.endsWith(suffixOf(name)))
    const labels = await Promise.all(candidates.map((sessionId) => this.read(sessionId, 'own')))
    return candidates.filter((_, index) => labels[index] === label)
  }

  private async names(): Promise<string[]> {
    return (await readdir(this.folder).catch(ifMissing)) ?? []
  }

  private pathOf(sessionId: string, note: Note): string {
    return join(this.folder, basename(sessionId) + ENDINGS[note])
  }
}
