import { resolve } from 'node:path'
import { type Command, InvalidArgumentError } from 'commander'
import type { Quotas } from '../../attachments/options.js'
import { refuseToken, report } from '../caller.js'
import { databaseOf, dbPathFlag, quotaFlags } from '../daemon/flags.js'
import { type SaveOptions, savingOptions } from '../save.js'
import type { LogOptions } from '../store/log.js'
import type { PurgeOptions } from '../store/purge.js'
import type { SearchOptions } from '../store/search.js'
import { count, formatSize, moment } from '../values.js'

interface Flags extends Partial<Quotas> {
  dbPath?: string
  json?: boolean
  everyPage?: boolean
  from?: string
  to?: string
}

async function runList(flags: Flags): Promise<void> {
  const { listStore } = await import('../store/ls.js')
  await listStore(databaseOf(flags), flags)
}

async function runStats(flags: Flags): Promise<void> {
  const { stats, describeStats } = await import('../store/stats.js')
  const { healthIfTold, servesDatabase } = await import('../owner.js')
  const path = databaseOf(flags)
  const health = await healthIfTold()
  const result = stats(path, flags, health && servesDatabase(health.files, path) ? health : undefined)
  await report(flags, result, describeStats(result))
}

async function runVerify(flags: Flags): Promise<void> {
  const { verify, describeVerdict } = await import('../store/verify.js')
  const verdict = verify(databaseOf(flags), flags.everyPage)
  await report(flags, verdict, describeVerdict(verdict))
  if (!verdict.ok) process.exitCode = 1
}

async function runBackup(file: string, flags: Flags, command: Command): Promise<void> {
  if (file === '' || file === '-' || file.endsWith('/')) command.error('error: give the name of a new file')
  const { backup } = await import('../store/backup.js')
  const path = resolve(file)
  const bytes = await backup(databaseOf(flags), path)
  await report(flags, { path, bytes }, `${path} (${formatSize(bytes)})`)
}

async function runLog(flags: Flags & LogOptions): Promise<void> {
  const { printLog } = await import('../store/log.js')
  await printLog(databaseOf(flags), flags)
}

async function runGet(id: string, index: number | undefined, flags: Flags & SaveOptions): Promise<void> {
  const { getFiles } = await import('../store/get.js')
  await getFiles(databaseOf(flags), id, index, flags)
}

async function runSearch(
  pattern: string | undefined,
  flags: Flags & SearchOptions & { secrets?: boolean },
  command: Command,
): Promise<void> {
  if ((pattern === undefined) !== (flags.secrets === true))
    command.error('error: give either a pattern or --secrets')
  const { searchStore } = await import('../store/search.js')
  if (!(await searchStore(databaseOf(flags), pattern, flags))) process.exitCode = 1
}

async function runPurge(
  id: string | undefined,
  index: number | undefined,
  flags: Flags & PurgeOptions,
  command: Command,
): Promise<void> {
  if ((id === undefined) === (flags.sha256 === undefined))
    command.error("error: give either a message's id or --sha256")
  if (flags.text && (id === undefined || index !== undefined))
    command.error("error: --text takes a message's id alone, and leaves its files")
  const { purge } = await import('../store/purge.js')
  await purge(flags.dbPath ? databaseOf(flags) : undefined, id, index, flags)
}

function sha256(text: string): string {
  if (!/^[0-9a-f]{64}$/i.test(text)) throw new InvalidArgumentError('Give all 64 hex digits.')
  return text.toLowerCase()
}

export function define(program: Command): void {
  const store = program.command('store').description("look after a daemon's database, whether or not it runs")
  const subcommand = (usage: string, description: string): Command =>
    store
      .command(usage)
      .description(description)
      .addOption(dbPathFlag())
      .option('--json', 'print one JSON value')

  subcommand('ls', 'list the stored files, newest first, with their senders and recipients')
    .option('--from <label>', 'only what this sender has sent or staged')
    .option('--to <label>', 'only what was sent to this recipient')
    .action(runList)

  const forOwner = (name: string, description: string): Command =>
    subcommand(name, description).hook('preAction', () => refuseToken("do what the daemon's owner does"))
  const SINCE = [
    '--since <time>',
    'only from then on: 2h, today, 2026-01-31 or 2026-01-31T09:30Z',
    moment,
  ] as const

  forOwner('log', 'print the messages and replies, oldest first; with --json, one a line')
    .option(...SINCE)
    .option('--agent <label>', 'only what this agent sent or was sent')
    .option('--follow', 'go on printing new ones')
    .action(runLog)

  savingOptions(forOwner('get', "save a message's files, without marking them read")).action(runGet)

  forOwner(
    'search',
    'look through all texts and files, documents and archives included; exit 1 if nothing is found',
  )
    .argument('[pattern]', 'words or a regular expression; case counts only if it has a capital')
    .option('--secrets', 'look for the well-known shapes of keys and tokens instead')
    .option(...SINCE)
    .option('--ocr', 'look into images and scans too')
    .action(runSearch)

  forOwner('purge', "remove a message's files from every message and staging that has them; needs the daemon")
    .argument('[message-id]', 'the message or reply')
    .argument('[index]', 'one file, counted from 0 (default: all)', count())
    .option('--sha256 <hash>', 'the file with this hash, in place of a message', sha256)
    .option('--text', "replace the message's text by [purged], and leave its files")
    .option('--dry-run', 'only list what would go')
    .action(runPurge)

  const stats = subcommand(
    'stats',
    "show what is stored, and the room under the limits given, or else the running daemon's",
  )
  for (const option of quotaFlags()) stats.addOption(option)
  stats.action(runStats)

  subcommand('verify', 'rehash every file and check the database; exit 1 on damage')
    .option('--every-page', "run SQLite's check on the whole file, in one snapshot (default: up to 1GiB)")
    .option('--no-every-page', 'run it table by table, leaving the bytes to the rehash')
    .action(runVerify)

  subcommand('backup <file>', 'write a consistent copy that a daemon can start on').action(runBackup)
}
