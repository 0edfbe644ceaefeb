import type { Item, Principal } from '../../contract.js'
import type { Statements } from '../../sql/statements.js'
import { CONTENT_COLUMNS, type StoredFile } from './stored-file.js'

export interface ItemFile extends StoredFile {
  id: number
  item: string
  position: number
  expires_at: number
}

/** A page of a listing: the files with an id under `before`, in descending order. */
export interface ListingPage {
  before: number
  limit: number
}

const COLUMNS = `${CONTENT_COLUMNS}, f.id, f.item, f.position, f.name, f.media_type, f.expires_at`
const OF_ITEMS = `SELECT ${COLUMNS} FROM att_files f JOIN att_contents c ON c.id = f.content`

/** The files that items carry. */
export class Files {
  constructor(private readonly sql: Statements) {}

  bind({ id, sender, recipient, expiresAt }: Item, files: readonly StoredFile[]): void {
    const parties = new Set([sender, recipient].filter((party) => !party.anonymous).map((party) => party.id))
    for (const [position, { content, name, media_type }] of [...files.entries()].reverse()) {
      const file = this.sql(
        'INSERT INTO att_files (item, position, content, name, media_type, expires_at) VALUES (?, ?, ?, ?, ?, ?)',
      ).run(id, position, content, name, media_type, expiresAt).lastInsertRowid
      for (const party of parties) {
        this.sql('INSERT INTO att_parties (file, principal, content) VALUES (?, ?, ?)').run(
          file,
          party,
          content,
        )
      }
    }
  }

  /** Also an expired file, until it is swept. */
  at(item: string, position: number): ItemFile | undefined {
    return this.sql<ItemFile>(`${OF_ITEMS} WHERE f.item = ? AND f.position = ?`).get(item, position)
  }

  ofItem(item: string, { before, limit }: ListingPage): ItemFile[] {
    return this.sql<ItemFile>(`${OF_ITEMS} WHERE f.item = ? AND +f.id < ? ORDER BY f.position LIMIT ?`).all(
      item,
      before,
      limit,
    )
  }

  ofParty(principal: Principal, now: number, { before, limit }: ListingPage): ItemFile[] {
    return this.sql<ItemFile>(
      `SELECT ${COLUMNS} FROM att_parties p CROSS JOIN att_files f ON f.id = p.file JOIN att_contents c ON c.id = p.content
       WHERE p.principal = ? AND p.file < ? AND f.expires_at > ? ORDER BY p.file DESC LIMIT ?`,
    ).all(principal.id, before, now, limit)
  }

  /** From the newest live item that carries the hash and has `principal` as a party. */
  carried(principal: Principal, sha256: string, now: number): ItemFile | undefined {
    return this.sql<ItemFile>(
      `SELECT ${COLUMNS} FROM att_contents c CROSS JOIN att_parties p INDEXED BY att_parties_by_content ON p.content = c.id
       CROSS JOIN att_files f ON f.id = p.file
       WHERE c.sha256 = ? AND p.principal = ? AND f.expires_at > ? ORDER BY p.file DESC LIMIT 1`,
    ).get(sha256, principal.id, now)
  }

  /** Removes a batch of expired files; returns how many. */
  expire(now: number, limit: number): number {
    return this.sql('DELETE FROM att_files WHERE expires_at <= ? LIMIT ?').run(now, limit).changes
  }
}
