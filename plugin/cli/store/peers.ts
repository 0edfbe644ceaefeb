import { existsSync, realpathSync } from 'node:fs'
import { nodeFilesOf } from '../../host/peers/own-node.js'
import { PeersFile } from '../../host/peers/peers-file.js'
import { storedStatus } from '../../host/peers/status.js'
import { OutboxTable } from '../../host/store/outbox.js'
import { KnownPeerTable } from '../../host/store/peers.js'
import { defaultDbPath } from '../../platform/locations.js'
import { statements } from '../../sql/statements.js'
import type { PeerStatus } from '../../wire/types.js'
import { openCurrentSchema } from './database.js'

/** The peers and their held mail, read without a daemon. */
export function storedPeers({ dbPath, peersFile }: { dbPath?: string; peersFile?: string }): PeerStatus[] {
  if (!dbPath && !existsSync(defaultDbPath())) return []
  const path = dbPath || defaultDbPath()
  const db = openCurrentSchema(path)
  try {
    const sql = statements(db)
    const tables = { outbox: new OutboxTable(sql), knownPeers: new KnownPeerTable(sql) }
    const file = new PeersFile(peersFile || nodeFilesOf(realpathSync(path)).peers, Boolean(peersFile))
    return file.read().map((peer) => storedStatus(tables, peer))
  } finally {
    db.close()
  }
}
