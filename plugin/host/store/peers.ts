import type { Statements } from '../../sql/statements.js'

interface KnownPeerRow {
  node: string
  nickname: string
  last_seen: number | null
}

/** Every node that is or was a peer. */
export class KnownPeerTable {
  constructor(private readonly sql: Statements) {}

  get(node: string): KnownPeerRow | undefined {
    return this.sql<KnownPeerRow>('SELECT * FROM host_peers WHERE node = ?').get(node)
  }

  save(row: KnownPeerRow): void {
    this.sql('REPLACE INTO host_peers (node, nickname, last_seen) VALUES (:node, :nickname, :last_seen)').run(
      row,
    )
  }
}
