// Everything that the store holds, for an operator.
import type { Database } from 'better-sqlite3'
import type { Ref } from '../../wire/types.js'

/** Each batch is a snapshot of its own, so a reader that is slow, such as a pager, never holds up the daemon's WAL. */
const ROWS_A_BATCH = 500

interface ListedFile extends Ref {
  expires_at: number
  read_at: number | null
}

/** A file of a message or a reply. */
export interface ListedItemFile extends ListedFile {
  item: string
  position: number
  state: 'arriving' | 'unread' | 'read'
  /** Only of a file that is arriving from another node. */
  received_bytes: number | null
}

/** A file that someone has staged, and that none of their messages carries. */
export interface ListedStaging extends ListedFile {
  principal: string
  state: 'unsent'
}

/** Runs a query again and again, each time for the rows after the last one that it gave. */
function* batchesOf<Row>(db: Database, query: string, start: object): Generator<Row[], void> {
  const select = db.prepare<[object], Row & object>(`${query} LIMIT ${ROWS_A_BATCH}`)
  for (let rows = select.all(start); rows.length > 0; rows = select.all(rows.at(-1)!)) yield rows
}

/** The files of items, newest first, and then the unsent ones. */
export function* storedFiles(db: Database): Generator<(ListedItemFile | ListedStaging)[], void> {
  yield* batchesOf<ListedItemFile>(
    db,
    `SELECT f.id, f.item, f.position, f.name, f.media_type, f.expires_at, f.read_at,
       coalesce(c.size, r.size) AS size, coalesce(c.sha256, r.sha256) AS sha256,
       CASE WHEN NOT r.arrived THEN 'arriving' WHEN f.read_at IS NULL THEN 'unread' ELSE 'read' END AS state,
       iif(NOT r.arrived, coalesce((SELECT size FROM att_blobs WHERE id = r.blob), 0), NULL) AS received_bytes
     FROM att_files f LEFT JOIN att_contents c ON c.id = f.content LEFT JOIN att_remote r ON r.file = f.id
     WHERE f.id < :id ORDER BY f.id DESC`,
    { id: Number.MAX_SAFE_INTEGER },
  )
  yield* unsentFiles(db)
}

export function unsentFiles(db: Database): Generator<ListedStaging[], void> {
  return batchesOf<ListedStaging>(
    db,
    `SELECT s.content, s.principal, s.name, c.size, s.media_type, c.sha256, s.expires_at, NULL AS read_at,
       'unsent' AS state
     FROM att_staged s CROSS JOIN att_contents c ON c.id = s.content
     WHERE (s.content, s.principal) < (:content, :principal)
       AND NOT EXISTS (SELECT 1 FROM att_parties WHERE content = s.content AND principal = s.principal)
     ORDER BY s.content DESC, s.principal DESC`,
    { content: Number.MAX_SAFE_INTEGER, principal: '' },
  )
}
