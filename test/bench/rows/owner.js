// The owner's commands on a large store against a small one.
import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { post, withDatabase } from '../../support/store.js'
import { must, openHarness } from '../../support/wire.js'
import { freshFile, interleave, MIB, seconds, withSandboxes } from '../measure.js'

const RECENT_MESSAGES = 50

async function succeed(running) {
  const { code, stderr } = await running.exited
  if (code !== 0) throw new Error(stderr)
}

/** A day-old history, as copies of one real message's record, and the same few messages of the last hour. */
async function daemonWith(box, messages) {
  await box.serve()
  const [alice] = await (await openHarness(box.sockets)).joinAll('alice', 'bob')
  const send = async () => must(await alice.send('bob'))
  await send()
  withDatabase(box.dbPath, (db) =>
    db.exec(`
      WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${messages - RECENT_MESSAGES})
      INSERT INTO host_items (id, thread_id, outcome, created_at, expires_at, sender, recipient, extras, text)
      SELECT format('%026d', n), thread_id, 'delivered', created_at, expires_at, sender, recipient, extras, text FROM numbers, host_items;
      UPDATE host_items SET created_at = created_at - 86400`),
  )
  for (let n = 0; n < RECENT_MESSAGES; n++) await send()
  return { name: `${messages.toLocaleString('en')} messages`, box }
}

const lookingRow = {
  name: 'store log and health',
  rounds: 7,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const daemons = [await daemonWith(newBox(), 100_000), await daemonWith(newBox(), 1000)]
      const figures = await interleave(daemons, { rounds, warmUps: 1 }, async ({ box }) => ({
        'store log --since 1h':
          1000 * (await seconds(() => succeed(box.start(['store', 'log', '--since', '1h'])))),
        health: 1000 * (await seconds(() => succeed(box.start(['health'])))),
      }))
      return Object.entries(figures).map(([work, samples]) => ({
        table: 'owner',
        work: `${work}, ms`,
        samples,
        atMostTimes: 2,
      }))
    }),
}

async function storeOf(box, mebibytes) {
  const daemon = await box.serve()
  for (let held = 0; held < mebibytes; held += 8) await post(box, freshFile(8 * MIB).pieces[0])
  await daemon.stop()
  return { name: `${mebibytes} MiB`, box }
}

/** The command reports its own peak as it ends, which polling could miss. */
async function peakMebibytes(box, args) {
  const file = join(box.dir, 'peak')
  const report = `import fs from 'fs'; process.on('exit', () => fs.writeFileSync(${JSON.stringify(file)}, fs.readFileSync('/proc/self/status')))`
  await succeed(
    box.start(args, { env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(report)}` } }),
  )
  return /VmHWM:\s*(\d+)/.exec(readFileSync(file, 'utf8'))[1] / 1024
}

const backupRow = {
  name: 'backup and restore',
  rounds: 1,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const stores = [await storeOf(newBox(), 512), await storeOf(newBox(), 128)]
      const figures = await interleave(stores, { rounds }, async ({ box }) => {
        rmSync(join(box.dir, 'all'), { force: true })
        const backup = await peakMebibytes(box, ['backup', 'all'])
        rmSync(box.stateDir, { recursive: true })
        return { backup, restore: await peakMebibytes(box, ['restore', 'all']) }
      })
      return Object.entries(figures).map(([work, samples]) => ({
        table: 'backup',
        work: `${work}, peak memory, MiB`,
        samples,
        atMostTimes: 1.25,
      }))
    }),
}

export const rows = [lookingRow, backupRow]
