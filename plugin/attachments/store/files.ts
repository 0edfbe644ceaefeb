import type { Item, Principal } from '../../contract.js'
import type { Statements } from '../../sql/statements.js'
import type { Ref } from '../../wire/types.js'
import { CONTENT_COLUMNS, type StoredFile } from './stored-file.js'

/** A file of an item, whether or not its bytes are here. */
export interface ListedFile extends Ref {
  id: number
  item: string
  position: number
  expires_at: number
  read_at: number | null
}

/** A file of an item whose bytes are here. */
export interface ItemFile extends ListedFile, StoredFile {
  state: 'stored'
}

/** What a listing has: the files with an id under `before`, in descending order. */
interface ListingBounds {
  before: number
  limit: number
}

const COLUMNS = `'stored' AS state, ${CONTENT_COLUMNS}, f.id, f.item, f.position, f.name, f.media_type, f.expires_at, f.read_at`
const OF_ITEMS = `SELECT ${COLUMNS} FROM att_files f JOIN att_contents c ON c.id = f.content`

/** A file that is still arriving from another node has no content; its size and hash are those that its Ref claims. */
const LISTED_COLUMNS = `f.id, f.item, f.position, f.name, f.media_type, f.expires_at, f.read_at,
  coalesce(c.size, r.size) AS size, coalesce(c.sha256, r.sha256) AS sha256`
const WITH_REFS = `LEFT JOIN att_contents c ON c.id = f.content LEFT JOIN att_remote r ON r.file = f.id`
const HAS_REF = 'coalesce(c.id, r.file) IS NOT NULL'

type NewFile = Pick<StoredFile, 'content' | 'name' | 'media_type'>

/** The files that items carry, and who may have them through those items. */
export class Files {
  constructor(private readonly sql: Statements) {}

  /** The last is added first, so that a listing by descending id shows them in their order. */
  bind(item: Item, files: readonly NewFile[]): void {
    for (const [position, file] of [...files.entries()].reverse()) this.add(item, position, file)
  }

  /** Gives the file's id. */
  add(
    { id, sender, recipient, expiresAt }: Item,
    position: number,
    { content, name, media_type }: NewFile,
  ): number {
    const file = this.sql(
      'INSERT INTO att_files (item, position, content, name, media_type, expires_at) VALUES (?, ?, ?, ?, ?, ?)',
    ).run(id, position, content, name, media_type, expiresAt).lastInsertRowid
    const addParty = this.sql('INSERT INTO att_parties (file, principal, content) VALUES (?, ?, ?)')
    for (const party of new Set([sender.id, recipient.id])) addParty.run(file, party, content)
    return Number(file)
  }

  /** Also an expired file, until it is swept. */
  at(item: string, position: number): ItemFile | undefined {
    return this.sql<ItemFile>(`${OF_ITEMS} WHERE f.item = ? AND f.position = ?`).get(item, position)
  }

  ofItem(item: string): ItemFile[] {
    return this.sql<ItemFile>(`${OF_ITEMS} WHERE f.item = ? ORDER BY f.position`).all(item)
  }

  /** Whoever its parties are. */
  allWithHash(sha256: string): ItemFile[] {
    return this.sql<ItemFile>(`${OF_ITEMS} WHERE c.sha256 = ?`).all(sha256)
  }

  listOfItem(item: string, { before, limit }: ListingBounds): ListedFile[] {
    return this.sql<ListedFile>(
      `SELECT ${LISTED_COLUMNS} FROM att_files f ${WITH_REFS}
       WHERE f.item = ? AND +f.id < ? AND ${HAS_REF} ORDER BY f.position LIMIT ?`,
    ).all(item, before, limit)
  }

  listOfParty(principal: Principal, now: number, { before, limit }: ListingBounds): ListedFile[] {
    return this.sql<ListedFile>(
      `SELECT ${LISTED_COLUMNS} FROM att_parties p CROSS JOIN att_files f ON f.id = p.file ${WITH_REFS}
       WHERE p.principal = ? AND p.file < ? AND f.expires_at > ? AND ${HAS_REF} ORDER BY p.file DESC LIMIT ?`,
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

  /** From a live reply whose file `principal` was granted. */
  granted(principal: Principal, sha256: string, now: number): ItemFile | undefined {
    return this.sql<ItemFile>(
      `SELECT ${COLUMNS} FROM att_contents c CROSS JOIN att_grants g INDEXED BY att_grants_by_content ON g.content = c.id
       CROSS JOIN att_files f ON f.id = g.file
       WHERE c.sha256 = ? AND g.principal = ? AND g.expires_at > ? ORDER BY g.expires_at DESC LIMIT 1`,
    ).get(sha256, principal.id, now)
  }

  /** 0 if `principal` was never granted the file. */
  grantedUntil(principal: Principal, { id }: ItemFile): number {
    const select = this.sql<number>('SELECT expires_at FROM att_grants WHERE file = ? AND principal = ?')
    return select.pluck().get(id, principal.id) ?? 0
  }

  /** Lets an outsider attach a reply's file until `expiresAt`, unless the file is removed before. */
  grant(principal: Principal, { id, content }: ItemFile, expiresAt: number): void {
    this.sql(
      `INSERT INTO att_grants (file, principal, content, expires_at) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET expires_at = max(expires_at, excluded.expires_at)`,
    ).run(id, principal.id, content, expiresAt)
  }

  /** Keeps an earlier time, if the file has one. */
  markRead({ item, position }: Pick<ItemFile, 'item' | 'position'>, time: number): void {
    this.sql('UPDATE att_files SET read_at = ? WHERE item = ? AND position = ? AND read_at IS NULL').run(
      time,
      item,
      position,
    )
  }

  /** Triggers remove its parties and grants, and its content if nothing else names that. */
  remove({ id }: ListedFile): void {
    this.sql('DELETE FROM att_files WHERE id = ?').run(id)
  }

  removeOfItem(item: string): void {
    this.sql('DELETE FROM att_files WHERE item = ?').run(item)
  }

  /** Removes a batch of expired files; returns how many. */
  expire(now: number, limit: number): number {
    return this.sql('DELETE FROM att_files WHERE expires_at <= ? LIMIT ?').run(now, limit).changes
  }
}
