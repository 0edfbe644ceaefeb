import type { Statements } from '../../sql/statements.js'
import type { StoredItem } from './items.js'

export interface KeyName {
  principal: string
  scope: 'send' | 'reply'
  key: string
}

interface KnownKey {
  fingerprint: string
  item: Omit<StoredItem, 'text'>
}

const NAMED = 'principal = :principal AND scope = :scope AND key = :key'

export class KeyTable {
  constructor(private readonly sql: Statements) {}

  get(name: KeyName, now: number): KnownKey | undefined {
    const row = this.sql<{ fingerprint: string; item: string }>(
      `SELECT fingerprint, item FROM host_keys WHERE ${NAMED} AND expires_at > :now`,
    ).get({ ...name, now })
    return row && { fingerprint: row.fingerprint, item: JSON.parse(row.item) as KnownKey['item'] }
  }

  save(name: KeyName, { fingerprint, item }: KnownKey, expiresAt: number): void {
    this.sql(
      `REPLACE INTO host_keys (principal, scope, key, fingerprint, item, expires_at)
       VALUES (:principal, :scope, :key, :fingerprint, :item, :expiresAt)`,
    ).run({ ...name, fingerprint, item: JSON.stringify({ ...item, text: undefined }), expiresAt })
  }

  remove(name: KeyName): void {
    this.sql(`DELETE FROM host_keys WHERE ${NAMED}`).run(name)
  }

  /** Removes a batch of expired keys; returns how many. */
  purge(now: number): number {
    return this.sql('DELETE FROM host_keys WHERE expires_at <= ? LIMIT 256').run(now).changes
  }
}
