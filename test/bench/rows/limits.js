// What this machine allows any system.
import { closeSync, fdatasyncSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freshFile, hashOf, interleave, MIB, seconds, settle, withSandboxes } from '../measure.js'
import { barePipe } from '../systems.js'
import { compare, downloadAll, freshFiles, SMALL, uploadAll } from './transfers.js'

const MEBIBYTES = 100
const SYNCS = 200

function appendAndSync(path, bytes, times) {
  const file = openSync(path, 'a')
  for (let n = 0; n < times; n++) {
    writeFileSync(file, bytes)
    fdatasyncSync(file)
  }
  closeSync(file)
}

function measureLocally(rounds, file) {
  const [bytes] = file.pieces
  return interleave([{ name: 'machine' }], { rounds }, () =>
    withSandboxes(async (newBox) => {
      const path = join(newBox().dir, 'file')
      await settle()
      return {
        'SHA-256, MiB/s': MEBIBYTES / (await seconds(() => hashOf([bytes]))),
        'Write of 100 MiB with fsync, MiB/s':
          MEBIBYTES / (await seconds(() => appendAndSync(path, bytes, 1))),
        '4 KiB appends with fsync, a second':
          SYNCS / (await seconds(() => appendAndSync(path, bytes.subarray(0, SMALL.size), SYNCS))),
      }
    }),
  )
}

function measurePipe(rounds, file) {
  const schedule = { rounds, clients: SMALL.clients, prepare: freshFiles(SMALL.count, SMALL.size) }
  const target = Buffer.alloc(file.size, 1)
  return compare([barePipe], schedule, async (clients, small, timed) => {
    let id
    return {
      'Bare HTTP upload, MiB/s': MEBIBYTES / (await timed(async () => (id = await clients[0].upload(file)))),
      'Bare HTTP download, MiB/s': MEBIBYTES / (await timed(() => downloadAll(clients[0], [id], target))),
      'Bare HTTP, 4 KiB uploads a second': small.length / (await timed(() => uploadAll(clients, small))),
    }
  })
}

const limitsRow = {
  name: 'limits',
  rounds: 5,
  async run({ rounds }) {
    const file = freshFile(MEBIBYTES * MIB)
    const figures = { ...(await measureLocally(rounds, file)), ...(await measurePipe(rounds, file)) }
    return Object.entries(figures).map(([work, samples]) => ({ table: 'limits', work, samples }))
  },
}

export const rows = [limitsRow]
