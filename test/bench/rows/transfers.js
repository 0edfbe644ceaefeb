import assert from 'node:assert/strict'
import { freshFile, interleave, KIB, MIB, seconds, settle, withSandboxes } from '../measure.js'
import { startWithClients } from '../systems.js'

export const SMALL = { size: 4 * KIB, count: 2000, clients: 16 }

const timesEachPeer = (ratio) => ({ tus: ratio, NATS: ratio, cacache: ratio })

/** Keeps every system running for the whole row, and lets them rest before each turn. */
export function compare(systems, { clients = 1, ...schedule }, turn) {
  return withSandboxes(async (newBox) => {
    const servers = []
    for (const system of systems) servers.push(await startWithClients(system, newBox(), clients))
    const timed = async (work) => {
      await settle(servers.map(({ running }) => running))
      return seconds(work)
    }
    const samples = await interleave(servers, { warmUps: 1, ...schedule }, (server, files) =>
      turn(server.clients, files, timed),
    )
    for (const server of servers) await server.close()
    return samples
  })
}

export function freshFiles(count, size) {
  return () => Array.from({ length: count }, () => freshFile(size))
}

/** Each client takes the next file as soon as it has an answer. */
export async function uploadAll(clients, files) {
  const ids = []
  const queue = files.entries()
  const work = async (client) => {
    for (const [index, file] of queue) ids[index] = await client.upload(file)
  }
  await Promise.all(clients.map(work))
  return ids
}

/** Into memory that is there already: getting new pages from the kernel would cost more than the download. */
export async function downloadAll(client, ids, target) {
  let offset = 0
  const keep = (chunk) => {
    target.set(chunk, offset)
    offset += chunk.length
  }
  for (const id of ids) await client.download(id, keep)
}

/** Also wipes `target` for the next turn. */
function checkDownloads(target, files) {
  for (const [index, { size, pieces }] of files.entries())
    assert.ok(pieces[0].equals(target.subarray(index * size, (index + 1) * size)), 'a download is wrong')
  target.fill(1)
}

/** Several files in a row, so that what a system puts off until after its answer still slows it. */
function bulkRow(mebibytes, count) {
  return {
    name: `transfer ${mebibytes} MiB`,
    rounds: 5,
    async run({ rounds, systems }) {
      const prepare = freshFiles(count, mebibytes * MIB)
      const target = Buffer.alloc(count * mebibytes * MIB, 1)
      const { up, down } = await compare(systems, { rounds, prepare }, async (clients, files, timed) => {
        let ids
        const upSeconds = await timed(async () => (ids = await uploadAll(clients, files)))
        const downSeconds = await timed(() => downloadAll(clients[0], ids, target))
        checkDownloads(target, files)
        return { up: (count * mebibytes) / upSeconds, down: (count * mebibytes) / downSeconds }
      })
      return [
        { work: `Upload of ${mebibytes} MiB, MiB/s`, samples: up, times: { NATS: 0.7, tus: 0.5 } },
        { work: `Download of ${mebibytes} MiB, MiB/s`, samples: down, times: timesEachPeer(1) },
      ]
    },
  }
}

const smallRow = {
  name: 'small uploads',
  rounds: 5,
  async run({ rounds, systems }) {
    const schedule = { rounds, clients: SMALL.clients, prepare: freshFiles(SMALL.count, SMALL.size) }
    const { rate } = await compare(systems, schedule, async (clients, files, timed) => {
      let ids
      const elapsed = await timed(async () => (ids = await uploadAll(clients, files)))
      const target = Buffer.alloc(20 * SMALL.size)
      await downloadAll(clients[0], ids.slice(-20), target)
      checkDownloads(target, files.slice(-20))
      return { rate: files.length / elapsed }
    })
    return [{ work: '4 KiB uploads a second from 16 clients', samples: rate, times: timesEachPeer(1.2) }]
  },
}

export const rows = [bulkRow(8, 8), bulkRow(100, 1), smallRow]
