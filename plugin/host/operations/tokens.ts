// These are actions only. A token is taken on HTTP alone, so its holder can't reach them.
import { XmsgError } from '../../wire/errors.js'
import type { LabelledToken, TokenRecord } from '../../wire/types.js'
import { addressOf } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { TokenRow } from '../store/tokens.js'
import type { Call } from '../call.js'

export async function createToken({ core, tokens }: HostParts, call: Call): Promise<object> {
  const { ttl } = call.check('CreateTokenRequest')
  const party = call.caller()
  const { row, token } = await tokens.create(party, ttl)
  core.log.info({ label: party.label, ttl }, 'made a token')
  return { id: row.id, token, address: addressOf(party, core.node), expires_at: row.expires_at ?? undefined }
}

function recordOf({ core, tokens }: HostParts, row: TokenRow): TokenRecord {
  return {
    id: row.id,
    address: addressOf({ kind: 'instance', name: row.session }, core.node),
    created_at: row.created_at,
    expires_at: row.expires_at ?? undefined,
    last_used_at: tokens.lastUsed(row),
  }
}

export function listTokens(parts: HostParts, call: Call): { tokens: TokenRecord[] } {
  call.check('NoFields')
  const { tokens, now } = parts.core
  return { tokens: tokens.of(call.caller().name, now()).map((row) => recordOf(parts, row)) }
}

export async function revokeToken({ core, tokens }: HostParts, call: Call): Promise<object> {
  const { id } = call.check('RevokeTokenRequest')
  const party = call.caller()
  await tokens.revoke(party, id)
  core.log.info({ label: party.label }, 'revoked a token')
  return {}
}

function labelledRecordOf(parts: HostParts, row: TokenRow): LabelledToken {
  return { ...recordOf(parts, row), label: parts.directory.find(row.session)?.label }
}

export function listAllTokens(parts: HostParts, call: Call): { tokens: LabelledToken[] } {
  call.check('NoFields')
  return { tokens: parts.core.tokens.all(parts.core.now()).map((row) => labelledRecordOf(parts, row)) }
}

export async function revokeAnyToken(parts: HostParts, call: Call): Promise<{ token: LabelledToken }> {
  const { core, tokens } = parts
  const { id } = call.check('RevokeTokenRequest')
  const row = core.tokens.all(core.now()).find((row) => row.id === id)
  if (!row) throw new XmsgError('not_found', 'no token has that id; `token ls --all` lists them')
  const token = labelledRecordOf(parts, row)
  await tokens.revoke({ kind: 'instance', name: row.session }, id)
  core.log.info({ label: token.label }, 'the owner revoked a token')
  return { token }
}
