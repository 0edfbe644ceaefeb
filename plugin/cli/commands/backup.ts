import { resolve } from 'node:path'
import type { Command } from 'commander'
import { refuseToken, report, warn } from '../caller.js'
import { databaseOf, dbPathFlag } from '../daemon/flags.js'
import { formatSize } from '../values.js'

async function run(
  file: string,
  flags: { dbPath?: string; json?: boolean },
  command: Command,
): Promise<void> {
  if (file === '' || file === '-' || file.endsWith('/')) command.error('error: give the name of a new file')
  refuseToken('make a backup')
  const { backUpAll } = await import('../backup/back-up.js')
  const made = await backUpAll(
    resolve(file),
    command.parent!.version()!,
    flags.dbPath ? databaseOf(flags) : undefined,
  )
  if (!flags.json) made.warnings.forEach(warn)
  await report(flags, made, `${made.path} (${formatSize(made.bytes)}); it holds secrets, so keep it private`)
}

export function define(program: Command): void {
  program
    .command('backup')
    .description(
      'write all that agents need to go on into one new file: database, identities, sessions, memory, settings, peers',
    )
    .argument('<file>')
    .addOption(dbPathFlag())
    .option('--json', 'print one JSON value')
    .action(run)
}
