import type { Command } from 'commander'
import { DaemonDown, hasCode } from '../../client/transports/errors.js'
import { identityKeys } from '../../client/identity/identity-file.js'
import { connectSaved } from '../../client/saved-client.js'
import { SessionLabels, sessionOfKey } from '../../client/identity/session-labels.js'
import { keyOfLabel } from '../../client/identity/own-address.js'
import type { Client } from '../../client/types.js'
import { defaultDbPath, defaultStateDir } from '../../platform/locations.js'
import { XmsgError } from '../../wire/errors.js'
import type { LabelledToken, ListAllTokensAnswer, RevokeAnyTokenAnswer } from '../../wire/types.js'
import {
  type CallerOptions,
  formatTime,
  refuseToken,
  report,
  stateOptions,
  table,
  warn,
  withClient,
} from '../caller.js'
import { callAsOwner } from '../owner.js'
import { seconds } from '../values.js'

/**
 * Connects as each saved identity in turn, since the daemon shows a caller only its own tokens. That counts as a
 * use of the address, so the many that MCP servers leave behind are passed over unless they were given a token.
 */
async function* tokenOwners(stateDir = defaultStateDir()): AsyncGenerator<{ client: Client; label: string }> {
  const labels = new SessionLabels(stateDir)
  const reportDamaged = (path: string): void => {
    warn(`the identity file ${path} is damaged, so its tokens can't be reached`)
    process.exitCode = 1
  }
  for (const key of await identityKeys(stateDir, reportDamaged)) {
    const session = sessionOfKey(key)
    const label = session === undefined ? key : await labels.read(session, 'tokens')
    const client = label !== undefined && (await connectSaved(key, stateDir))
    if (!client) continue
    try {
      yield { client, label }
    } finally {
      await client.close()
    }
  }
}

async function create(
  label: string,
  options: CallerOptions & { ttl?: number },
  command: Command,
): Promise<void> {
  if (label === '') command.error('error: the label is empty')
  await withClient({ as: label, stateDir: options.stateDir }, async (client) => {
    const session = sessionOfKey(await keyOfLabel(label, options.stateDir))
    if (session !== undefined) await new SessionLabels(options.stateDir).write(session, 'tokens', label)
    const made = await client.createToken({ ttl: options.ttl && Math.ceil(options.ttl) })
    await report(options, made, made.token)
    if (!options.json)
      warn(`that is the token ${made.id} for ${made.address} (${label}); it is not shown again`)
  })
}

function row({ id, label = '-', address, created_at, expires_at, last_used_at }: LabelledToken): string[] {
  return [id, label, address, ...[created_at, expires_at, last_used_at].map(formatTime)]
}

async function tokensOfSaved(stateDir: string | undefined): Promise<LabelledToken[]> {
  const tokens: LabelledToken[] = []
  for await (const { client, label } of tokenOwners(stateDir)) {
    for (const token of await client.listTokens()) tokens.push({ ...token, label })
  }
  return tokens
}

async function allTokens(): Promise<LabelledToken[]> {
  try {
    return (await callAsOwner<ListAllTokensAnswer>('list_all_tokens')).tokens
  } catch (error) {
    if (!(error instanceof DaemonDown)) throw error
    const { storedTokens } = await import('../store/tokens.js')
    return storedTokens(process.env.XMSG_DB_PATH || defaultDbPath())
  }
}

async function list(options: CallerOptions & { all?: boolean }): Promise<void> {
  const tokens = options.all ? await allTokens() : await tokensOfSaved(options.stateDir)
  const head = ['ID', 'LABEL', 'ADDRESS', 'CREATED', 'EXPIRES', 'USED']
  await report(
    options,
    { status: 'ok', tokens },
    tokens.length > 0 ? table([head, ...tokens.map(row)]) : 'no tokens',
  )
}

type Holder = Pick<LabelledToken, 'address' | 'label'>

async function revokeAsSaved(id: string, stateDir: string | undefined): Promise<Holder | undefined> {
  for await (const { client, label } of tokenOwners(stateDir)) {
    try {
      await client.revokeToken({ id })
      return { address: client.identity.address, label }
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error
    }
  }
  return undefined
}

async function revokeAsOwner(id: string): Promise<Holder> {
  try {
    return (await callAsOwner<RevokeAnyTokenAnswer>('revoke_any_token', { id })).token
  } catch (error) {
    if (error instanceof DaemonDown || !hasCode(error, 'denied', 'unavailable')) throw error
    throw new XmsgError(
      'not_found',
      `no identity that is saved here has the token ${id}, and ${error.detail}`,
    )
  }
}

async function revoke(id: string, options: CallerOptions, command: Command): Promise<void> {
  if (id.includes('xmsg_'))
    command.error('error: give the id that `token ls` shows, and not the token itself')
  const { address, label = 'no label' } =
    (await revokeAsSaved(id, options.stateDir)) ?? (await revokeAsOwner(id))
  await report(options, { status: 'ok', id, address }, `revoked the token ${id} for ${address} (${label})`)
}

export function define(program: Command): void {
  const token = program
    .command('token')
    .description('let an agent in a container or VM act as an address, over HTTP')
    .hook('preAction', () => refuseToken('make or manage tokens'))
  stateOptions(token.command('create'))
    .description("print a new token for a label's address, once")
    .argument('<label>', 'as for --as')
    .option('--ttl <time>', 'how long it lasts, such as 12h (default: until it is revoked)', seconds(1))
    .action(create)
  stateOptions(token.command('ls'))
    .description('list the tokens of the identities that are saved here')
    .option('--all', "list every token, as the daemon's owner")
    .action(list)
  stateOptions(token.command('revoke'))
    .description('end a token, and whatever its holder is waiting for')
    .argument('<id>', 'as `token ls` shows it')
    .action(revoke)
}
