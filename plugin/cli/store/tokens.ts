import { TokenTable } from '../../host/store/tokens.js'
import { statements } from '../../sql/statements.js'
import type { LabelledToken } from '../../wire/types.js'
import { withCurrentSchema } from './database.js'
import { PartyFinder } from './parties.js'

/** Every token, read without a daemon. Only that knows the node's name, so each address lacks it. */
export function storedTokens(path: string): LabelledToken[] {
  return withCurrentSchema(path, (db) => {
    const parties = new PartyFinder(db)
    return new TokenTable(statements(db)).all(Math.floor(Date.now() / 1000)).map((row) => ({
      id: row.id,
      address: row.session,
      label: parties.ofPrincipal(`instance::${row.session}`).label,
      created_at: row.created_at,
      expires_at: row.expires_at ?? undefined,
      last_used_at: row.last_used_at ?? undefined,
    }))
  })
}
