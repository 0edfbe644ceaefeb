// http-server.js NAME SOCKET FOLDER: one of the HTTP peers, on Node's own server.
import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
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
