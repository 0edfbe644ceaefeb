// For the tests of the `store` commands and of faults.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import Sqlite from 'better-sqlite3'
import { readStats } from '../../dist/attachments/store/stats.js'
import { withCurrentSchema } from '../../dist/cli/store/database.js'
import { http, must } from './wire.js'

export const MIB = 2 ** 20

/** Incompressible bytes that depend only on `seed`. */
export function seededBytes(seed, size) {
  return createHash('shake128', { outputLength: size }).update(`${seed}`).digest()
}

/** Options for a test that needs a tool: it is skipped if the command fails. */
export function needs(program, ...args) {
  const { status, error, stderr } = spawnSync(program, args, { encoding: 'utf8' })
  if (status === 0) return {}
  return { skip: `${program} is missing or not permitted: ${error?.message ?? stderr.trim()}` }
}

/** Streams a file in over HTTP. Outside a session the caller is the anonymous `tester`. */
export function post(box, body, name = 'file') {
  return http(box.sockets.http, 'POST', `/v1/attachments?from=tester&name=${name}`, { body })
}

/** Uploads a file and sends it over HTTP; gives the message's id. */
export async function postAndSend(box, to, bytes, name) {
  const { status, json: ref } = await post(box, bytes, name)
  if (status !== 200) throw new Error(`refused: ${JSON.stringify(ref)}`)
  const json = { from: 'tester', to, text: 'see the file', attachments: [ref] }
  const sent = await http(box.sockets.http, 'POST', '/v1/messages', { json })
  if (sent.status !== 202) throw new Error(`refused: ${sent.bytes}`)
  return sent.json.message_id
}

export async function attachAndSend(sender, to, name, bytes) {
  return must(await sender.send(to, [await sender.attach(name, bytes)])).message_id
}

export function revoke(session, message_id, index) {
  return session.call('revoke_attachment', { message_id, index })
}

export function download(box, messageId) {
  return http(box.sockets.http, 'GET', `/v1/messages/${messageId}/attachments/0`)
}

/** Runs a `store` command with --json, and gives its exit code too. */
export async function storeCommand(box, args, options) {
  const { code, stdout, stderr } = await box.run(['store', ...args, '--json'], options)
  return { code, stderr, ...(stdout && JSON.parse(stdout)) }
}

/** The figures of `store stats`, without a process. */
export function totals({ dbPath }) {
  return withCurrentSchema(dbPath, (db) => readStats(db, 0).totals)
}

export function walBytes({ dbPath }) {
  return statSync(`${dbPath}-wal`).size
}

/** Changes a database that no daemon is using. */
export function withDatabase(path, work) {
  const db = new Sqlite(path)
  try {
    return work(db)
  } finally {
    db.close()
  }
}

/** Flips a bit in the database file wherever it holds `bytes[offset]`: a free page may have an earlier copy. */
export function flipStoredByte(dbPath, bytes, offset) {
  const database = readFileSync(dbPath)
  const sought = bytes.subarray(offset, offset + 16)
  if (!database.includes(sought)) throw new Error('those bytes are not in one page of the database')
  while (database.includes(sought)) database[database.indexOf(sought)] ^= 1
  writeFileSync(dbPath, database)
}
