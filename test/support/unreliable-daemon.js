// The bundled daemon, except that reading a file goes wrong in the way that its name says.
import { Readable } from 'node:stream'
import { XmsgError } from '../../dist/index.js'
import { serveAltered } from './altered-daemon.js'

const FAULTS = {
  'gone.txt'() {
    throw new XmsgError('gone', 'the file has expired')
  },
  'lost.txt'() {
    throw new XmsgError('not_found', 'no such file')
  },
  'far.txt'() {
    throw new XmsgError('peer_unreachable', 'its node is away')
  },
  'garbled.txt': (page) => ({ ...page, data: page.data.toUpperCase() }),
  'stalled.bin': (page) => (page.offset === 0 ? page : new Promise(() => {})),
  'damaged.bin'(page) {
    if (page.next === undefined) throw new XmsgError('integrity', 'the last row is damaged')
    return page
  },
}

/** Every streamed download is cut off after its first piece. */
async function* cutOff(body) {
  for await (const chunk of body) {
    yield chunk
    throw new Error('cut off')
  }
}

await serveAltered(({ actions, routes, ...rest }) => ({
  ...rest,
  actions: {
    ...actions,
    read_attachment: {
      ...actions.read_attachment,
      async run(fields, caller) {
        const page = await actions.read_attachment.run(fields, caller)
        return FAULTS[page.attachment.name]?.(page) ?? page
      },
    },
  },
  routes: routes.map((route) => ({
    ...route,
    async handle(request) {
      const response = await route.handle(request)
      return response.body instanceof Readable
        ? { ...response, body: Readable.from(cutOff(response.body)) }
        : response
    },
  })),
}))
