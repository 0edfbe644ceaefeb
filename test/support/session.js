// Sessions in a sandbox, and sample content for them.
import { createHash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join, relative } from 'node:path'
import { openSession } from '../../dist/session/index.js'
import { sandbox } from './daemon.js'

export const SESSION_MODULE = new URL('../../dist/session/index.js', import.meta.url).href

export const sha256 = (data) => createHash('sha256').update(data).digest('hex')

export const sample = (name) => readFileSync(new URL(`../../fixtures/samples/${name}`, import.meta.url))

export function longCsv(rows) {
  const lines = Array.from({ length: rows }, (_, row) => `${row},Zoë 東京 🙂,${(row * 7919) % 1000}\r\n`)
  return `id,place,amount\r\n${lines.join('')}`
}

/** A sharp pipeline over random pixels, which no format can compress. */
export async function noise(width, height, channels = 3) {
  const { default: sharp } = await import('sharp')
  return sharp(randomBytes(width * height * channels), { raw: { width, height, channels } })
}

/** Every file under a folder, by its path from there. */
export function filesIn(folder) {
  if (!existsSync(folder)) return []
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort()
}

/** The session `chat` in a new sandbox. `open` opens it again, or another one beside it. */
export async function sessionBox(t, options = {}) {
  const box = sandbox(t)
  const open = (more) => openSession({ sessionId: 'chat', stateDir: box.stateDir, ...options, ...more })
  const session = await open()
  return {
    ...box,
    open,
    session,
    folder: join(box.stateDir, 'session-attachments', 'chat'),
    memory: join(box.stateDir, 'memory'),
    add: (name, data, mediaType) => session.add({ name, mediaType, data: Buffer.from(data) }),
  }
}

/** Follows `next` to the end. `read` takes an offset and gives content blocks. */
export async function allPages(read) {
  const pages = []
  for (let offset = 0; offset !== undefined;) {
    const [first, second] = await read(offset)
    const durable = JSON.parse(first.text)
    pages.push({ ...durable, text: second.text })
    offset = durable.next
  }
  return pages
}

/** An HTTP server in Kubo's place, for faults that Kubo can't be made to show. */
export async function mockKubo(t, answer) {
  const requests = []
  const server = createServer((request, response) => {
    requests.push(request.url)
    request.resume().on('end', () => answer(response))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.teardown(() => server.close().closeAllConnections())
  return { kuboApi: `http://127.0.0.1:${server.address().port}`, requests }
}
