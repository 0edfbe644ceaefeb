// http-server.js NAME SOCKET FOLDER: one of the HTTP peers, on Node's own server.
import { createHash, randomUUID } from 'node:crypto'
import { createReadStream, mkdirSync } from 'node:fs'
import { open, rename, stat, writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { finished, pipeline } from 'node:stream/promises'

const [name, socketPath, folder] = process.argv.slice(2)

function created(response, location) {
  response.writeHead(201, { location, 'content-length': 0 }).end()
}

const HANDLERS = {
  async tus() {
    const [{ Server }, { FileStore }] = await Promise.all([import('@tus/server'), import('@tus/file-store')])
    const datastore = new FileStore({ directory: folder })
    const tus = new Server({ path: '/files', datastore, relativeLocation: true })
    return (request, response) => tus.handle(request, response)
  },

  async cacache() {
    const { default: cacache } = await import('cacache')
    return async (request, response) => {
      if (request.method === 'GET') {
        const content = cacache.get.stream(folder, request.url)
        return pipeline(
          content.once('size', (size) => response.setHeader('content-length', size)),
          response,
        )
      }
      const location = `/files/${randomUUID()}`
      // The same hash as the others; its default, SHA-512, is slower where the processor has SHA extensions.
      await request.pipe(cacache.put.stream(folder, location, { algorithms: ['sha256'] })).promise()
      created(response, location)
    }
  },

  /** Our job and nothing else: hash the bytes, write them once, and sync the file and its name. */
  async bare() {
    mkdirSync(folder)
    const directory = await open(folder)
    return async (request, response) => {
      if (request.method === 'GET') {
        const path = join(folder, request.url)
        response.setHeader('content-length', (await stat(path)).size)
        return pipeline(createReadStream(path, { highWaterMark: 256 * 1024 }), response)
      }
      const hash = createHash('sha256')
      async function* hashed() {
        for await (const chunk of request) {
          hash.update(chunk)
          yield chunk
        }
      }
      const temporary = join(folder, randomUUID())
      await writeFile(temporary, hashed(), { flush: true })
      const location = `/${hash.digest('hex')}`
      await rename(temporary, join(folder, location))
      await directory.sync()
      created(response, location)
    }
  },

  pipe() {
    let zeros = Buffer.alloc(0)
    return async (request, response) => {
      if (request.method === 'GET') {
        const size = Number(request.url.slice(1))
        if (zeros.length !== size) zeros = Buffer.alloc(size)
        return response.end(zeros)
      }
      await finished(request.resume())
      created(response, `/${request.headers['content-length']}`)
    }
  },
}

const handle = await HANDLERS[name]()
createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  if (request.url === '/healthz') response.end('{"status":"ok"}')
  else handle(request, response)
}).listen(socketPath, () => console.log('listening'))
