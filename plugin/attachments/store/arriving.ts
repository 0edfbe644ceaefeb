import type { Principal } from '../../contract.js'
import type { Statements } from '../../sql/statements.js'
import type { Ref } from '../../wire/types.js'
import type { ListedFile } from './files.js'

/** In att_files and att_parties, the content of a file that has not arrived. */
export const NO_CONTENT = 0

/** A file of an item from another node, whose bytes have not all arrived. */
export interface ArrivingFile extends ListedFile {
  state: 'arriving'
  node: string
  /** The open blob of the bytes that are stored so far, and how many those are. */
  partial: number | null
  stored: number
}

const ARRIVING = `SELECT 'arriving' AS state, f.id, f.item, f.position, f.name, f.media_type, f.expires_at, f.read_at,
    r.node, r.size, r.sha256, r.blob AS partial, coalesce(b.size, 0) AS stored
  FROM att_remote r JOIN att_files f ON f.id = r.file LEFT JOIN att_blobs b ON b.id = r.blob WHERE NOT r.arrived`

/** The files that come from other nodes. Removing one from att_files removes all that is kept of it here. */
export class ArrivingFiles {
  constructor(private readonly sql: Statements) {}

  /** `file` is the id of a row of att_files that has no content. */
  add(file: number, node: string, { size, sha256 }: Ref): void {
    this.sql('INSERT INTO att_remote (file, node, size, sha256) VALUES (?, ?, ?, ?)').run(
      file,
      node,
      size,
      sha256,
    )
  }

  /** Also an expired file, until it is swept. */
  at(item: string, position: number): ArrivingFile | undefined {
    return this.sql<ArrivingFile>(`${ARRIVING} AND f.item = ? AND f.position = ?`).get(item, position)
  }

  ofItem(item: string): ArrivingFile[] {
    return this.sql<ArrivingFile>(`${ARRIVING} AND f.item = ?`).all(item)
  }

  /** From the newest live item that has `principal` as a party. */
  withHash(principal: Principal, sha256: string, now: number): ArrivingFile | undefined {
    return this.sql<ArrivingFile>(
      `${ARRIVING} AND r.sha256 = ? AND f.expires_at > ?
       AND EXISTS (SELECT 1 FROM att_parties WHERE file = f.id AND principal = ?) ORDER BY f.id DESC LIMIT 1`,
    ).get(sha256, now, principal.id)
  }

  /** Whoever its parties are. */
  allWithHash(sha256: string): ArrivingFile[] {
    return this.sql<ArrivingFile>(`${ARRIVING} AND r.sha256 = ?`).all(sha256)
  }

  /** All that have not expired, oldest item first. */
  all(now: number): ArrivingFile[] {
    // Each `+` keeps SQLite from an index on att_files, by which it would go through every file in the store.
    return this.sql<ArrivingFile>(`${ARRIVING} AND +f.expires_at > ? ORDER BY +f.item, f.position`).all(now)
  }

  /** How many files are arriving from a node, and how many bytes have yet to come from all nodes. */
  outstanding(node: string): { files: number; bytes: number } {
    return this.sql<{ files: number; bytes: number }>(
      `SELECT total(node = ?) AS files, total(size - stored) AS bytes FROM (${ARRIVING})`,
    ).get(node)!
  }

  /** The sizes of a node's files, arrived or not. */
  peerUsage(node: string): number {
    return this.sql<number>('SELECT bytes FROM att_peer_usage WHERE node = ?').pluck().get(node) ?? 0
  }

  /** With null, the blob that it had is left for the collector. */
  setPartial({ id }: ArrivingFile, blob: number | null): void {
    this.sql('UPDATE att_remote SET blob = ? WHERE file = ?').run(blob, id)
  }

  /** Gives the file its content, which makes it a file like any other. */
  arrive({ id }: ArrivingFile, content: number): void {
    this.sql('UPDATE att_remote SET arrived = 1, blob = NULL WHERE file = ?').run(id)
    this.sql('UPDATE att_files SET content = ? WHERE id = ?').run(content, id)
    // The parties are inserted anew, because a trigger on that frees their stagings of the same content.
    const parties = this.sql<string>('DELETE FROM att_parties WHERE file = ? RETURNING principal')
      .pluck()
      .all(id)
    const addParty = this.sql('INSERT INTO att_parties (file, principal, content) VALUES (?, ?, ?)')
    for (const party of parties) addParty.run(id, party, content)
  }
}
