// Archives to read, and short ways to read and search bytes through a session.
import { buffer } from 'node:stream/consumers'
import { pack } from 'tar-stream'
import { sessionBox } from './session.js'

/** A tar of `{ path: content }`. A content may also be a header, such as `{ type: 'symlink', linkname }`. */
export function tarOf(members) {
  const tar = pack()
  for (const [name, content] of Object.entries(members)) {
    if (content.type) tar.entry({ name, ...content }, '')
    else tar.entry({ name }, content)
  }
  tar.finalize()
  return buffer(tar)
}

/** A result's facts, with its `text` or `image`. */
export function flat([first, second]) {
  const image = second?.type === 'image' ? Buffer.from(second.data, 'base64') : undefined
  return { ...JSON.parse(first.text), text: second?.text, image }
}

/** A session whose `read` and `search` take bytes, and give flat results. */
export async function readingBox(t, options = {}) {
  const box = await sessionBox(t, { ...options, limits: { maxFiles: 10_000, ...options.limits } })
  const ids = new Map()
  async function idOf(data) {
    if (!ids.has(data)) ids.set(data, (await box.add('file', data)).id)
    return ids.get(data)
  }
  return {
    ...box,
    idOf,
    read: async (data, request) => flat((await box.session.read(await idOf(data), request)).content),
    search: async (data, pattern, request) =>
      flat((await box.session.search(await idOf(data), { pattern, ...request })).content),
  }
}

/** `line 1` to `line COUNT`, each with its line feed. */
export function numberedLines(count, line = (number) => `line ${number}`) {
  return Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join('')
}
