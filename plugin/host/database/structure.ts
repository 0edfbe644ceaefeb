// SQLite's check of its own pages and indexes. Each function gives what is wrong, in SQLite's words.
import type { Database } from 'better-sqlite3'
import { messageOf, systemCode } from '../../utilities/thrown.js'

function findings(db: Database, table?: string): string[] {
  const check = db.prepare<string[], string>(`SELECT * FROM pragma_integrity_check${table ? '(?)' : ''}`)
  const found: string[] = []
  try {
    for (const text of check.pluck().iterate(...(table ? [table] : []))) found.push(...text.split('\n'))
  } catch (error) {
    if (!systemCode(error)?.startsWith('SQLITE_CORRUPT')) throw error
    found.push(messageOf(error))
  }
  return found.filter((line) => line !== 'ok' && !line.startsWith('***')).map((line) => `SQLite: ${line}`)
}

/** Reads every page in one snapshot, during which a daemon's WAL can only grow. */
export function checkWholeFile(db: Database): string[] {
  return findings(db)
}

/** A snapshot for each table and its indexes. The free list is checked with sqlite_schema. */
export function checkTables(db: Database, except: string): string[] {
  const tables = db
    .prepare<[string], string>(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> ?`)
    .pluck()
    .all(except)
  return ['sqlite_schema', ...tables].flatMap((table) => findings(db, table))
}
