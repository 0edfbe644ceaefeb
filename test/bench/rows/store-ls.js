// `store ls` on a large store against a small one: its first line comes as soon, and its memory stays bounded.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { attachAndSend, withDatabase } from '../../support/store.js'
import { openHarness } from '../../support/wire.js'
import { interleave, seconds, withSandboxes } from '../measure.js'

/** One real message, and copies of its records: sending them all would take minutes. */
async function storeOf(box, files) {
  const daemon = await box.serve()
  const [alice] = await (await openHarness(box.sockets)).joinAll('alice', 'bob')
  await attachAndSend(alice, 'bob', 'file', 'text')
  await daemon.stop()
  const numbers = `WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${files})`
  withDatabase(box.dbPath, (db) =>
    db.exec(`
      ${numbers} INSERT INTO host_items (id, thread_id, created_at, expires_at, sender, recipient, extras, text)
      SELECT format('%026d', n), thread_id, created_at, expires_at, sender, recipient, extras, text FROM numbers, host_items;
      ${numbers} INSERT INTO att_files (item, position, content, name, media_type, expires_at)
      SELECT format('%026d', n), 0, content, name, media_type, expires_at FROM numbers, att_files`),
  )
  return { name: `${files.toLocaleString('en')} files`, box }
}

async function turn({ box }) {
  const { child, exited } = box.start(['store', 'ls'])
  const firstLine = await seconds(() => once(child.stdout, 'data'))
  let peak = 0
  const notePeak = () => {
    if (child.exitCode !== null) return
    const [, kibibytes = 0] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8')) ?? []
    peak = Math.max(peak, kibibytes / 1024)
  }
  child.stdout.on('data', notePeak)
  await exited
  return { firstLine: 1000 * firstLine, peak }
}

const listingRow = {
  name: 'store ls',
  rounds: 3,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const stores = [await storeOf(newBox(), 100_000), await storeOf(newBox(), 10_000)]
      const { firstLine, peak } = await interleave(stores, { rounds }, turn)
      return [
        { table: 'store ls', work: 'store ls, first line, ms', samples: firstLine, atMostTimes: 1.5 },
        // The heap grows to its working size over the first 50,000 files, so memory has a fixed target.
        { table: 'store ls', work: 'store ls, peak memory, MiB', samples: peak, atMost: 160 },
      ]
    }),
}

export const rows = [listingRow]
