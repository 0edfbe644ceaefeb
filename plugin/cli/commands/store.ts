import { resolve } from 'node:path'
import type { Command } from 'commander'
import type { Quotas } from '../../attachments/options.js'
import { defaultDbPath } from '../../platform/locations.js'
import { report } from '../caller.js'
import { dbPathFlag, quotaFlags } from '../daemon-flags.js'
import { formatSize } from '../values.js'

interface Flags extends Partial<Quotas> {
  dbPath?: string
  json?: boolean
  everyPage?: boolean
  from?: string
  to?: string
}

function databaseOf({ dbPath }: Flags): string {
  return resolve(dbPath || defaultDbPath())
}

async function runList(flags: Flags): Promise<void> {
  const { listStore } = await import('../store/ls.js')
  await listStore(databaseOf(flags), flags)
}

async function runStats(flags: Flags): Promise<void> {
  const { stats, describeStats } = await import('../store/stats.js')
  const result = stats(databaseOf(flags), flags)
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

  const stats = subcommand(
    'stats',
    "show what is stored, and the room under the limits given (pass the daemon's)",
  )
  for (const option of quotaFlags()) stats.addOption(option)
  stats.action(runStats)

  subcommand('verify', 'rehash every file and check the database; exit 1 on damage')
    .option('--every-page', "run SQLite's check on the whole file, in one snapshot (default: up to 1GiB)")
    .option('--no-every-page', 'run it table by table, leaving the bytes to the rehash')
    .action(runVerify)

  subcommand('backup <file>', 'write a consistent copy that a daemon can start on').action(runBackup)
}
