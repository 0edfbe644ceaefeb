// These are actions only. A token is taken on HTTP alone, so its holder can't reach them.
import type { TokenRecord } from '../../wire/types.js'
import { addressOf } from '../parties.js'
import type { HostParts } from '../parts.js'
import type { Call } from './operation.js'

export async function createToken({ core, tokens }: HostParts, call: Call): Promise<object> {
  const { ttl } = call.check('CreateTokenRequest')
  const party = call.caller()
  const { row, token } = await tokens.create(party, ttl)
  core.log.info({ label: party.label, ttl }, 'made a token')
  return { id: row.id, token, address: addressOf(party, core.node), expires_at: row.expires_at ?? undefined }
}

export function listTokens({ core, tokens }: HostParts, call: Call): { tokens: TokenRecord[] } {
  call.check('NoFields')
  const party = call.caller()
  return {
    tokens: core.tokens.of(party.name, core.now()).map((row) => ({
      id: row.id,
      address: addressOf(party, core.node),
      created_at: row.created_at,
      expires_at: row.expires_at ?? undefined,
      last_used_at: tokens.lastUsed(row),
    })),
  }
}

export async function revokeToken({ core, tokens }: HostParts, call: Call): Promise<object> {
  const { id } = call.check('RevokeTokenRequest')
  const party = call.caller()
  await tokens.revoke(party, id)
  core.log.info({ label: party.label }, 'revoked a token')
  return {}
}
