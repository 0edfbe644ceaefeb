// What must hold of the plugin's records after every commit, uploads under way and uncollected garbage included.
import type { Database } from 'better-sqlite3'
import { messageOf, systemCode } from '../../utilities/thrown.js'
import { WHOLE_STORE } from './staging.js'

/** Each query is a snapshot of its own, and gives a sentence for each breach of its rule. */
const RULES = [
  `SELECT format('the quota total of %s is %d bytes, but its records add up to %d',
     iif(account = '${WHOLE_STORE}', 'the store', account), sum(counted), sum(held))
   FROM (
     SELECT account, bytes AS counted, 0 AS held FROM att_usage
     UNION ALL SELECT '${WHOLE_STORE}', 0, size FROM att_blobs WHERE state <> 'garbage'
     UNION ALL SELECT account, 0, size FROM att_blobs WHERE state = 'open'
     UNION ALL SELECT account, 0,
         iif(EXISTS (SELECT 1 FROM att_parties WHERE content = c.id AND principal = s.principal), 0, c.size)
       FROM att_staged s JOIN att_contents c ON c.id = s.content)
   GROUP BY account HAVING sum(counted) <> sum(held)`,

  `SELECT format('%s is counted as having %d unsent files, but has %d', account, sum(counted), sum(held))
   FROM (
     SELECT account, files AS counted, 0 AS held FROM att_unsent
     UNION ALL SELECT account, 0, 1 FROM att_staged s
       WHERE NOT EXISTS (SELECT 1 FROM att_parties WHERE content = s.content AND principal = s.principal))
   GROUP BY account HAVING sum(counted) <> sum(held)`,

  `SELECT format('file %d of message %s has no content', position, item) FROM att_files
   WHERE content NOT IN (SELECT id FROM att_contents) AND id NOT IN (SELECT file FROM att_remote WHERE NOT arrived)`,

  `SELECT format('the quota total of the node %s is %d bytes, but its files add up to %d', node, sum(counted), sum(held))
   FROM (SELECT node, bytes AS counted, 0 AS held FROM att_peer_usage UNION ALL SELECT node, 0, size FROM att_remote)
   GROUP BY node HAVING sum(counted) <> sum(held)`,

  `SELECT format('a file arriving from the node %s has lost bytes', node) FROM att_remote r
   WHERE r.blob IS NOT NULL AND NOT EXISTS (SELECT 1 FROM att_blobs b WHERE b.id = r.blob AND b.state = 'open'
     AND b.size = (SELECT total(length(data)) FROM att_rows WHERE blob = b.id))`,

  `SELECT format('file %d of message %s was revoked, but can still be read', position, item)
   FROM att_revoked JOIN att_files USING (item, position)`,

  `SELECT format('%s keeps access through a file that is no longer there', principal)
   FROM (SELECT file, principal, content FROM att_parties UNION ALL SELECT file, principal, content FROM att_grants) a
   WHERE NOT EXISTS (SELECT 1 FROM att_files f WHERE f.id = a.file AND f.content = a.content)`,

  `SELECT format('%s has staged a file that has no content', principal) FROM att_staged
   WHERE content NOT IN (SELECT id FROM att_contents)`,

  `SELECT format('the content %s has no sealed blob of its size', sha256) FROM att_contents c
   WHERE NOT EXISTS (SELECT 1 FROM att_blobs b WHERE b.id = c.blob AND b.state = 'sealed' AND b.size = c.size)`,

  `SELECT format('an upload of %s has lost bytes', principal) FROM att_uploads u
   WHERE NOT EXISTS (SELECT 1 FROM att_blobs b WHERE b.id = u.blob AND b.state = 'open'
     AND b.size = (SELECT total(length(data)) FROM att_rows WHERE blob = b.id))`,

  `SELECT format('nothing names the content %s, so it will never be collected', sha256) FROM att_contents
   WHERE id NOT IN (SELECT content FROM att_files) AND id NOT IN (SELECT content FROM att_staged)`,

  `SELECT format('no content names the blob %d, so it will never be collected', id) FROM att_blobs
   WHERE state = 'sealed' AND id NOT IN (SELECT blob FROM att_contents)`,

  `SELECT DISTINCT format('the rows of the missing blob %d will never be collected', blob) FROM att_rows
   WHERE blob NOT IN (SELECT id FROM att_blobs)`,
]

export function isCorruption(error: unknown): boolean {
  return systemCode(error)?.startsWith('SQLITE_CORRUPT') === true
}

/** The files of messages that have no bytes to rehash. */
export function countWithoutBytes(db: Database): { revoked: number; arriving: number } {
  const counts = `SELECT (SELECT count(*) FROM att_revoked) AS revoked,
    (SELECT count(*) FROM att_remote WHERE NOT arrived) AS arriving`
  return db.prepare<[], { revoked: number; arriving: number }>(counts).get()!
}

/** Whatever is wrong with the records and the quota totals. */
export function audit(db: Database): string[] {
  return RULES.flatMap((rule) => {
    try {
      return db.prepare<[], string>(rule).pluck().all()
    } catch (error) {
      if (!isCorruption(error)) throw error
      return [`SQLite: ${messageOf(error)}`]
    }
  })
}
