import { open, writeFile } from 'node:fs/promises'
import { tableHelper } from '../../tables/database.js'
import { type Database, type Format, MAX_EXPANDED_BYTES, Unreadable, type ViewedFile } from '../../tree.js'
import { databaseNode } from '../database-node.js'
import type * as jobs from './database.js'

const JOBS = new URL('./database.js', import.meta.url)
/** Two bytes of the header, which are 2 if the database has a write-ahead log, and otherwise 1. */
const JOURNAL_MODE_AT = 18

/** SQLite gets a private copy that has no write-ahead log, since it would make files for one even to read. */
async function databaseOf(file: ViewedFile, hasLog: boolean): Promise<Database> {
  if (file.size > MAX_EXPANDED_BYTES)
    throw new Unreadable('It is larger than 1 GiB, the limit for its format.')
  const { path, details: tables } = await file.keep('sqlite', async (copyPath, signal) => {
    await writeFile(copyPath, file.chunks(), { signal })
    const copy = await open(copyPath, 'r+')
    await copy.write(Buffer.from([1, 1]), 0, 2, JOURNAL_MODE_AT).finally(() => copy.close())
    return tableHelper.callerOf<typeof jobs>(JOBS, signal)('describe', copyPath)
  })
  return {
    dialect: 'SQLite',
    tables,
    notes: hasLog
      ? ['If it was copied while in use, it lacks the latest changes, which were in its -wal file.']
      : [],
    run: (sql) =>
      file.keep(`sqlite: ${sql}`, (resultPath, signal) =>
        tableHelper.callerOf<typeof jobs>(JOBS, signal)('run', path, sql, resultPath),
      ),
  }
}

export const sqlite: Format = {
  name: 'sqlite',
  recognises: (head) => head.toString('latin1', 0, 16) === 'SQLite format 3\0',
  open: (file) =>
    databaseNode('sqlite', 'a SQLite database (application/x-sqlite3)', async () =>
      databaseOf(file, (await file.slice(JOURNAL_MODE_AT, 1))[0] === 2),
    ),
}
