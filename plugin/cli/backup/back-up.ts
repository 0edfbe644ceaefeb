// `backup`: the database of one moment, and then the files beside it. In that order, every address has its identity.
import { constants, existsSync, type Stats } from 'node:fs'
import { type FileHandle, lstat, open, readdir, readlink, realpath, stat } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { openReadOnly } from '../../host/database/read-only.js'
import { refuseHalfRestored } from '../../host/database/half-restored.js'
import { backupKind } from '../../platform/backup-file.js'
import { defaultDbPath, IDENTITIES_FOLDER, nodeFolderOf, SESSIONS_FOLDER } from '../../platform/locations.js'
import { isInside } from '../../platform/path-guard.js'
import { readSettings } from '../../platform/settings-file.js'
import { ifMissing, messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { BackupHeader, DaemonFiles } from '../../wire/types.js'
import { servesDatabase } from '../owner.js'
import { backup } from '../store/backup.js'
import { knownSchemas } from '../store/database.js'
import { type Entry, FORMAT, READ_BYTES, writeArchive } from './archive.js'
import { runningDaemon } from './running-daemon.js'
import { isPassing, realPlace, settingsDir, stateDir } from '../backup-places.js'

interface Backup {
  path: string
  bytes: number
  /** How many files it holds, the database among them. */
  files: number
  warnings: string[]
}

/** Locks, what is half written, and what readers can make again. Memory has none of these: it is the agents' own. */
const REMADE = new RegExp(
  `^state/(${IDENTITIES_FOLDER}|${SESSIONS_FOLDER})/(.*/)?([^/]*\\.lock|\\.xmsg-[^/]*\\.part|\\.converted)$`,
)

async function* bytesOf(file: FileHandle, path: string, size: number): AsyncGenerator<Buffer> {
  for (let position = 0; position < size;) {
    const length = Math.min(READ_BYTES, size - position)
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position)
    if (bytesRead === 0)
      throw new XmsgError('unavailable', `${path} shrank while it was being read; back up again`)
    position += bytesRead
    yield buffer.subarray(0, bytesRead)
  }
}

function factsOf(name: string, { mode, mtime }: Stats): Entry {
  return { name, mode: mode & 0o777, mtime }
}

/** Walks the user's folders, which agents go on changing. What has gone since it was listed is passed over. */
class Gatherer {
  files = 0
  readonly warnings: string[] = []

  constructor(private readonly database: string) {}

  async *folder(name: string, path: string): AsyncGenerator<Entry> {
    const isTop = !name.includes('/')
    for (const child of ((await readdir(path).catch(ifMissing)) ?? []).sort()) {
      if (REMADE.test(`${name}/${child}`) || (isTop && isPassing(child))) continue
      const real = isTop && (await realpath(join(path, child)).catch(ifMissing))
      if (real === this.database || real === nodeFolderOf(this.database)) continue
      // People link their settings or their memory to another place. Further down, an agent may have made the link.
      yield* this.entry(`${name}/${child}`, join(path, child), { follow: isTop })
    }
  }

  async *entry(name: string, path: string, { follow }: { follow: boolean }): AsyncGenerator<Entry> {
    try {
      const stats = await (follow ? stat : lstat)(path).catch(ifMissing)
      if (stats?.isDirectory()) {
        yield { ...factsOf(name, stats), type: 'directory' }
        yield* this.folder(name, path)
      } else if (stats?.isSymbolicLink())
        yield { ...factsOf(name, stats), type: 'symlink', linkname: await readlink(path) }
      else if (stats?.isFile()) yield* this.#file(name, path, follow)
      else if (stats) this.warnings.push(`${path} is left out, since it is not a regular file`)
      else if (path.includes('\ufffd')) this.warnings.push(`${path} is left out, since its name is not UTF-8`)
    } catch (error) {
      if (error instanceof XmsgError) throw error
      throw new XmsgError('unavailable', `cannot read ${path}: ${messageOf(error)}`)
    }
  }

  async *#file(name: string, path: string, follow: boolean): AsyncGenerator<Entry> {
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | (follow ? 0 : constants.O_NOFOLLOW)
    const file = await open(path, flags).catch(ifMissing)
    if (!file) return
    try {
      if (name !== 'database' && (await backupKind(file)))
        return void this.warnings.push(`${path} is left out, since it is another backup or database`)
      const stats = await file.stat()
      this.files++
      yield {
        ...factsOf(name, stats),
        type: 'file',
        size: stats.size,
        bytes: bytesOf(file, path, stats.size),
      }
    } finally {
      await file.close()
    }
  }
}

/** Of the files that the --fed-* flags or their variables name, those that lie in none of our folders. */
function outsideFiles(running: DaemonFiles | undefined, database: string): BackupHeader['outside'] {
  const { XMSG_FED_CERT, XMSG_FED_KEY, XMSG_PEERS_FILE } = process.env
  const { fed_cert = XMSG_FED_CERT, fed_key = XMSG_FED_KEY, peers_file = XMSG_PEERS_FILE } = running ?? {}
  const held = [stateDir(), settingsDir(), nodeFolderOf(database)]
  return Object.fromEntries(
    Object.entries({ fed_cert, fed_key, peers_file }).flatMap(([name, path]) =>
      path && existsSync(path) && !held.some((folder) => isInside(folder, realPlace(resolve(path))))
        ? [[name, resolve(path)]]
        : [],
    ),
  )
}

function schemasOf(database: string): BackupHeader['schemas'] {
  const { db, versions } = openReadOnly(database, knownSchemas())
  db.close()
  return Object.fromEntries(versions)
}

/** `named` is the database that the user has named. Without one it is the running daemon's, or else the default one. */
export async function backUpAll(path: string, release: string, named?: string): Promise<Backup> {
  const daemon = await runningDaemon()
  const chosen = named ?? (daemon?.usesStateDir ? daemon.files!.database : defaultDbPath())
  const running = daemon?.files && servesDatabase(daemon.files, chosen) ? daemon.files : undefined
  const database = realPlace(chosen)
  refuseHalfRestored([stateDir(), dirname(database)])
  const outside = outsideFiles(running, database)
  const gatherer = new Gatherer(database)
  if (daemon && !running && named === undefined)
    gatherer.warnings.push(`the running daemon may not be serving ${database}; if not, give its --db-path`)
  if (running && !daemon?.tellsAll && !(process.env.XMSG_FED_CERT && process.env.XMSG_PEERS_FILE)) {
    gatherer.warnings.push(
      'the running daemon does not tell the files of its --fed-cert and --peers-file, so they are left out unless ' +
        'they lie in the state or settings folder; name them with XMSG_FED_CERT and XMSG_PEERS_FILE',
    )
  }

  async function* entries(copy: string): AsyncGenerator<Entry> {
    yield* gatherer.entry('database', copy, { follow: false })
    yield* gatherer.folder('node', nodeFolderOf(database))
    yield* gatherer.folder('state', stateDir())
    if (settingsDir() !== stateDir()) yield* gatherer.folder('settings', settingsDir())
    for (const [name, path] of Object.entries(outside))
      yield* gatherer.entry(`outside/${name}`, path, { follow: true })
  }
  const bytes = await backup(database, path, async (copy) => {
    const created_at = Math.floor(Date.now() / 1000)
    const header = {
      format: FORMAT,
      release,
      created_at,
      schemas: schemasOf(copy),
      database,
      named_by_settings: Boolean(readSettings().XMSG_DB_PATH),
      outside,
    }
    await writeArchive(`${copy}.tar`, header, entries(copy))
    return `${copy}.tar`
  })
  return { path, bytes, files: gatherer.files, warnings: gatherer.warnings }
}
