// At the store, with no socket in between: our rows against xmsg's layout, one row read by `substr`.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { openStore } from '../../../dist/attachments/store/index.js'
import { openDatabase } from '../../../dist/host/database/open.js'
import { freshFile, interleave, KIB, MIB, seconds, withSandboxes } from '../measure.js'
import { ours, startWithClients } from '../systems.js'

const SIZE = 8 * MIB
const PAGE = 64 * KIB

async function openOurs(box, file) {
  const server = await startWithClients(ours, box, 1)
  await server.clients[0].upload(file)
  await server.close()
  await server.running.stop()
  const { db, close } = await openDatabase(box.dbPath, [])
  const { blobs } = openStore(db)
  const blob = db.prepare('SELECT blob FROM att_contents').pluck().get()
  return { name: 'ours', read: (offset) => blobs.read(blob, offset, offset + PAGE), close }
}

function openOneRow(box, file) {
  const db = new Sqlite(join(box.dir, 'one-row.db'))
  db.pragma('journal_mode = WAL')
  db.exec('CREATE TABLE files (id INTEGER PRIMARY KEY, data BLOB NOT NULL)')
  db.prepare('INSERT INTO files VALUES (1, ?)').run(file.pieces[0])
  db.pragma('wal_checkpoint(TRUNCATE)')
  const select = db.prepare('SELECT substr(data, ?, ?) FROM files WHERE id = 1').pluck()
  return { name: 'one row', read: (offset) => select.get(offset + 1, PAGE), close: () => db.close() }
}

const pagingRow = {
  name: 'paging',
  rounds: 5,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const file = freshFile(SIZE)
      const stores = [await openOurs(newBox(), file), openOneRow(newBox(), file)]
      const { speed } = await interleave(stores, { rounds, warmUps: 1 }, async ({ read }) => {
        const pages = []
        const elapsed = await seconds(() => {
          for (let offset = 0; offset < SIZE; offset += PAGE) pages.push(read(offset))
        })
        assert.ok(Buffer.concat(pages).equals(file.pieces[0]), 'the pages differ from the file')
        return { speed: SIZE / MIB / elapsed }
      })
      for (const store of stores) store.close()
      const work = 'Paging 8 MiB in 64 KiB reads, MiB/s'
      return [{ table: 'paging', work, samples: speed, times: { 'one row': 10 } }]
    }),
}

export const rows = [pagingRow]
