import type { Command } from 'commander'
import { DaemonDown } from '../../client/transports/errors.js'
import type { ListenAddress } from '../../host/options.js'
import type {
  Invitation,
  JoinedPeer,
  PeerList,
  PeerRights,
  PeerStatus,
  RemovedPeer,
} from '../../wire/types.js'
import { formatTime, report, table, warn } from '../caller.js'
import { dbPathFlag, flag, listenAddress } from '../daemon/flags.js'
import { callAsOwner } from '../owner.js'

interface PairingOptions {
  name: string
  files?: boolean
  json?: boolean
}

function rightsOf({ files }: PairingOptions): PeerRights {
  return ['send', 'reply', 'list', ...(files ? (['files'] as const) : [])]
}

async function invite(options: PairingOptions & { listen?: ListenAddress; address?: string }): Promise<void> {
  const { name, listen, address } = options
  const request = { name, allow: rightsOf(options), listen, address }
  const { code, expires_at } = await callAsOwner<Invitation>('invite_peer', request)
  await report(options, { code, expires_at }, code)
  if (options.json) return
  warn(
    `the code works once, until ${formatTime(expires_at)}. On ${name}, run: ` +
      `xmsg-attachments peer join CODE --name NAME${options.files ? ' --files' : ''}`,
  )
}

async function join(code: string, options: PairingOptions): Promise<void> {
  const request = { code, name: options.name, allow: rightsOf(options) }
  const { name, node, allow, allowed_there } = await callAsOwner<JoinedPeer>('join_peer', request)
  const lacking = [!options.files && 'join', !allowed_there.includes('files') && 'invite'].filter(Boolean)
  const files = lacking.length === 0
  const onFiles = files
    ? 'files cross too'
    : `files do not cross, since ${lacking.join(' and ')} had no --files`
  await report(
    options,
    { name, node, allow, files },
    `paired with ${name} (${node}); ${onFiles}. Write to LABEL@${name}`,
  )
}

function rowOf({ name, node, state, last_seen, held, allow }: PeerStatus): string[] {
  return [name, node, state, formatTime(last_seen ?? undefined), `${held}`, allow.join(',') || '-']
}

async function list(options: { dbPath?: string; peersFile?: string; json?: boolean }): Promise<void> {
  const { peers } = await callAsOwner<PeerList>('list_peers').catch(async (error: unknown) => {
    if (!(error instanceof DaemonDown)) throw error
    warn('no daemon runs, so every peer is down')
    return { peers: (await import('../store/peers.js')).storedPeers(options) }
  })
  const head = ['NAME', 'NODE', 'STATE', 'LAST SEEN', 'HELD', 'ALLOW']
  await report(options, { peers }, peers.length > 0 ? table([head, ...peers.map(rowOf)]) : 'no peers')
  if (options.json) return
  for (const { state, detail, address } of peers) {
    if (detail && state === 'up') warn(`mail is held, because ${detail}`)
    // A peer that dials us may well be off.
    else if (detail && address) warn(detail)
  }
}

async function remove(given: string, options: { json?: boolean }): Promise<void> {
  const { name, node, held } = await callAsOwner<RemovedPeer>('remove_peer', { name: given })
  const mail = held > 0 ? `; held messages given up: ${held}, and their senders were told` : ''
  await report(options, { name, node, held }, `removed ${name} (${node})${mail}`)
}

function pairingOptions(command: Command): Command {
  return command
    .requiredOption('--name <nickname>', 'what the other node is called here')
    .option('--files', 'let files cross, if the other side says so too')
}

export function define(program: Command): void {
  const peer = program.command('peer').description("pair with other nodes; for the daemon's owner")
  pairingOptions(peer.command('invite'))
    .description('print a code with which one node can join this one')
    .option(
      '--listen <ip:port>',
      'where to listen for peers, from now on (default: as so far)',
      listenAddress,
    )
    .option('--address <host:port>', 'where the other node reaches this one (default: --listen)')
    .option('--json', 'print {code, expires_at}')
    .action(invite)
  pairingOptions(peer.command('join'))
    .description('pair with the node that made a code; this one needs no open port')
    .argument('<code>', 'what `peer invite` printed')
    .option('--json', 'print {name, node, allow, files}')
    .action(join)
  peer
    .command('ls')
    .description('list the peers, with their state and held mail')
    .addOption(dbPathFlag())
    .addOption(flag('--peers-file <file>', "the daemon's; this and --db-path count only while none runs"))
    .option('--json', 'print {peers}')
    .action(list)
  peer
    .command('rm')
    .description("end a peer's connections and rights, and give up its held mail")
    .argument('<name>', 'its nickname or node name')
    .option('--json', 'print {name, node, held}')
    .action(remove)
}
