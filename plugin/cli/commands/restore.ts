import { existsSync, realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Command } from 'commander'
import { readSettings } from '../../platform/settings-file.js'
import { messageOf } from '../../utilities/thrown.js'
import type { PeerStatus } from '../../wire/types.js'
import type { Restored } from '../backup/restore.js'
import { formatTime, refuseToken, report } from '../caller.js'
import { databaseOf, dbPathFlag } from '../daemon/flags.js'
import { oneLine } from '../terminal.js'

interface Flags {
  dbPath?: string
  keepTokens?: boolean
  json?: boolean
}

function warningsOf({ created_at, database, tokens, outside }: Restored): string[] {
  const warnings = [
    `All since ${formatTime(created_at)} is undone: files that were revoked or purged later can be read again, ` +
      'peers that were removed later are back, and messages that were acknowledged later come again.',
    ...outside
      .filter(({ was }) => !existsSync(was))
      .map(({ flag, was, copy }) => `The file of ${flag} is missing. Move its copy, ${copy}, to ${was}.`),
  ]
  if (tokens.kept > 0)
    warnings.push(
      'Tokens that were revoked later work again. `token ls --all` lists them, and `token revoke` ends one.',
    )
  if (tokens.ended > 0)
    warnings.push(`Tokens ended: ${tokens.ended}. Make new ones, or restore with --keep-tokens.`)
  const usual = databaseOf({ dbPath: readSettings().XMSG_DB_PATH })
  if (!existsSync(usual) || realpathSync(usual) !== realpathSync(database))
    warnings.push(`Start the daemon with --db-path ${database}.`)
  return warnings
}

async function peersOf({ database, outside }: Restored): Promise<PeerStatus[]> {
  const { storedPeers } = await import('../store/peers.js')
  const copy = outside.find(({ flag }) => flag === '--peers-file')?.copy
  return storedPeers({ dbPath: database, peersFile: copy ?? readSettings().XMSG_PEERS_FILE })
}

async function run(file: string, flags: Flags, command: Command): Promise<void> {
  refuseToken('restore a backup')
  const [{ Archive }, { restore }] = await Promise.all([
    import('../backup/archive.js'),
    import('../backup/restore.js'),
  ])
  const archive = await Archive.open(resolve(file), command.parent!.version()!)
  const restored = await restore(archive, flags.dbPath ? databaseOf(flags) : undefined, flags).finally(() =>
    archive.close(),
  )
  const warnings = warningsOf(restored)
  const peers = await peersOf(restored).catch((error: unknown) => {
    warnings.push(`The peers can't be listed (${messageOf(error)}).`)
    return []
  })
  const lines = [
    `Restored the state of ${formatTime(restored.created_at)}.`,
    ...restored.set_aside.map((folder) => `What it replaced is in ${folder}.`),
    ...peers.map(({ name, node, held }) => `The peer ${name} (${node}) is back. Mail held for it: ${held}.`),
    ...warnings,
  ]
  await report(flags, { ...restored, peers, warnings }, lines.map(oneLine).join('\n'))
}

export function define(program: Command): void {
  program
    .command('restore')
    .description('put back what `backup` wrote, while no daemon runs; what it replaces is kept')
    .argument('<file>')
    .option('--keep-tokens', 'let the tokens of that time work again (default: end them all)')
    .addOption(dbPathFlag())
    .option('--json', 'print one JSON value')
    .action(run)
}
