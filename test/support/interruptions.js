// A large file from Alice on one daemon process to Bob on another, while the link is cut and the daemons are killed.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { sandbox, until } from './daemon.js'
import { node, progress, withFiles } from './peers.js'
import { must } from './wire.js'

const INTERRUPTIONS = ['cut', 'kill west', 'cut', 'kill east', 'cut']

/** Two daemons that allow each other files, with Alice on `east` and Bob on `west`. */
export async function twoDaemons(t, flags, newBox = () => sandbox(t)) {
  const [east, west] = [await node(t, newBox()), await node(t, newBox())]
  await Promise.all([
    east.boot({ west: withFiles(west) }, flags),
    west.boot({ east: withFiles(east) }, flags),
  ])
  return { east, west, alice: await east.harness.join('alice'), bob: await west.harness.join('bob') }
}

/** Stages a file for Alice, by way of her node's disk. */
export async function stageFromDisk({ east, alice }, name, bytes) {
  const path = join(east.dir, name)
  writeFileSync(path, '')
  for (const piece of [bytes].flat()) writeFileSync(path, piece, { flag: 'a' })
  return must(await alice.call('attach', { name, path })).attachment
}

/**
 * Sends `ref` to Bob, interrupts it five times at even steps, and waits until it has arrived. `beforeEach` is awaited
 * while the transfer stands still, just before each interruption. Sessions in `pair` are replaced as their daemons are.
 */
export async function sendInterrupted(pair, ref, beforeEach) {
  const { east, west } = pair
  const step = Math.floor(ref.size / (INTERRUPTIONS.length + 1))
  const restart = async (host, name) => {
    await host.daemon.stop('SIGKILL')
    east.link.cut()
    await host.boot()
    pair[name] = await host.harness.join(name, pair[name].reclaim)
  }
  let stalled = east.link.stallAfter(step)
  const { message_id } = must(await pair.alice.send('bob@west', [ref]))
  for (const [index, interruption] of INTERRUPTIONS.entries()) {
    await stalled
    await beforeEach({ interruption, message_id })
    if (index < INTERRUPTIONS.length - 1) stalled = east.link.stallAfter(step)
    if (interruption === 'kill west') await restart(west, 'bob')
    else if (interruption === 'kill east') await restart(east, 'alice')
    else east.link.cut()
  }
  await until('the file to arrive', async () => must(await progress(pair.bob, message_id)).arrived, 600_000)
  return message_id
}
