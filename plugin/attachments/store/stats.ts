import type { Database } from 'better-sqlite3'
import { WHOLE_STORE } from './staging.js'

export interface Totals {
  /** Distinct contents, and their bytes. */
  files: number
  bytes: number
  /** Messages and replies that carry files, and how many they carry in all. */
  messages: number
  attachments: number
  /** Files that were revoked from messages that have not been swept yet. They are not among `attachments`. */
  revoked: number
  /** Bytes of revoked files that are still stored, because something else holds them or they await collection. */
  overwrite_bytes: number
  /** The extra bytes that it would take to keep a copy for every attachment, and of an unsent file for every stager. */
  saved_bytes: number
  unfinished_bytes: number
  garbage_bytes: number
  /** What counts against the store's quota. */
  used_bytes: number
}

export interface Holder {
  /** Anonymous callers' bytes are under the one account that they share. */
  principal: string
  staged_bytes: number
  open_uploads: number
}

/** Files from other nodes that have not arrived yet. */
export interface Arriving {
  files: number
  bytes: number
  received_bytes: number
}

/** What the files of one node's messages add up to, arrived or not. */
export interface PeerUsage {
  node: string
  bytes: number
}

const TOTALS = `
  SELECT * FROM
    (SELECT count(*) AS files, total(size) AS bytes FROM att_contents),
    (SELECT count(DISTINCT item) AS messages, count(*) AS attachments FROM att_files),
    (SELECT count(*) AS revoked FROM att_revoked),
    (SELECT total(size) AS overwrite_bytes FROM att_blobs WHERE overwrite),
    (SELECT total(size * (coalesce(
       nullif((SELECT count(*) FROM att_files WHERE content = c.id), 0),
       (SELECT count(*) FROM att_staged WHERE content = c.id)) - 1)) AS saved_bytes FROM att_contents c),
    (SELECT total(size) FILTER (WHERE state = 'open') AS unfinished_bytes,
       total(size) FILTER (WHERE state = 'garbage') AS garbage_bytes FROM att_blobs WHERE state <> 'sealed'),
    (SELECT total(bytes) AS used_bytes FROM att_usage WHERE account = ?)`

const HOLDERS = `
  SELECT principal, sum(bytes) AS staged_bytes, sum(uploads) AS open_uploads FROM (
    SELECT account AS principal, bytes, 0 AS uploads FROM att_usage WHERE account <> ? AND account NOT GLOB 'peer:*'
    UNION ALL SELECT principal, 0, 1 FROM att_uploads WHERE expires_at > ?)
  GROUP BY principal ORDER BY staged_bytes DESC, principal`

const ARRIVING = `
  SELECT count(*) AS files, total(r.size) AS bytes, total(b.size) AS received_bytes
  FROM att_remote r LEFT JOIN att_blobs b ON b.id = r.blob WHERE NOT r.arrived`

const PEERS = 'SELECT node, bytes FROM att_peer_usage ORDER BY bytes DESC, node'

/** What the store holds at one moment. */
export function readStats(
  db: Database,
  now: number,
): { totals: Totals; holders: Holder[]; arriving: Arriving; peers: PeerUsage[] } {
  return db.transaction(() => ({
    totals: db.prepare<[string], Totals>(TOTALS).get(WHOLE_STORE)!,
    holders: db.prepare<[string, number], Holder>(HOLDERS).all(WHOLE_STORE, now),
    arriving: db.prepare<[], Arriving>(ARRIVING).get()!,
    peers: db.prepare<[], PeerUsage>(PEERS).all(),
  }))()
}
