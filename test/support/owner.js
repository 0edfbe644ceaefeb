// For the tests of the owner's commands.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { jsonLines } from './commands.js'
import { openLines, sha256 } from './wire.js'

/** Runs a command with --json, which must end with `code`, and gives the values that it printed. */
export async function owner(box, args, { code = 0, ...options } = {}) {
  const ran = await box.run([...args, '--json'], options)
  assert.equal(ran.code, code, ran.stderr + ran.stdout)
  return jsonLines(ran.stdout)
}

export const ownerSecret = ({ stateDir }) => readFileSync(join(stateDir, 'owner.secret'), 'utf8').trim()

/** Calls one of the owner's actions, without a process. */
export async function askAsOwner(box, action, fields) {
  const lines = await openLines(box.sockets.agent)
  return lines.ask({ action, owner_secret: ownerSecret(box), ...fields }).finally(() => lines.close())
}

/** The paths of the files under a folder. */
export function filesUnder(folder) {
  return readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
}

export const filesHolding = (folder, text) =>
  filesUnder(folder).filter((path) => readFileSync(path).includes(text))

export const snapshotOf = (folder) => filesUnder(folder).map((path) => [path, sha256(readFileSync(path))])

/** Pairs two running daemons. `laptop` dials `server`. */
export async function pair(server, laptop) {
  const [{ code }] = await owner(server, [
    'peer',
    'invite',
    '--listen',
    '127.0.0.1:0',
    '--name',
    'laptop',
    '--files',
  ])
  await owner(laptop, ['peer', 'join', code, '--name', 'server', '--files'])
}
