// A model on loopback whose every move is the test's. It speaks whichever API it is given.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { until } from '../../support/daemon.js'

/** The programs are slow to start on a busy machine. */
export const PATIENCE_MS = 180_000

/**
 * An `api` reads and writes one vendor's format:
 * - `completions`: matches the path at which a completion is asked for.
 * - `tools(body)`: the names of the tools that a request offers.
 * - `call({id, name, input})`, `say(text)`: an answer's server-sent events, as `[event, data]`.
 * - `resultOf(body, id)`: `{text, images}` of a tool's result in a request, the images in base64.
 */
export async function startModel(t, api) {
  const conversations = new Map()
  let lastId = 0

  function stream(response, events) {
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const [event, data] of events) {
      const text = typeof data === 'string' ? data : JSON.stringify(data)
      response.write(`${event ? `event: ${event}\n` : ''}data: ${text}\n\n`)
    }
    response.end()
  }

  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined)
    if (!body || !api.completions.test(request.url)) return response.writeHead(404).end()
    const text = JSON.stringify(body)
    const waiting = [...conversations].findLast(([prompt]) => text.includes(prompt))?.[1]
    // The programs also ask for titles and summaries, and offer no tools then.
    if (waiting && api.tools(body).length > 0) waiting.push({ body, response })
    else stream(response, api.say('Scripted'))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close().closeAllConnections())

  /** The model's side of the conversation that begins with `prompt`. `check` throws once waiting is in vain. */
  function converse(check) {
    const prompt = `Do as the script says (conversation ${++lastId}).`
    const waiting = []
    conversations.set(prompt, waiting)
    const request = () => until('a request to the model', () => waiting[0] ?? check(), PATIENCE_MS)

    async function answer(eventsFor) {
      const { body, response } = await request()
      stream(response, eventsFor(body))
      waiting.shift()
    }

    return {
      prompt,
      /** Waits for the request that is to be answered next, and gives its body. */
      request: async () => (await request()).body,
      /** Calls the offered tool that `pattern` matches, and gives its result as the next request has it. */
      async use(pattern, input) {
        const id = `call_${++lastId}`
        await answer((body) => {
          const name = api.tools(body).find((name) => pattern.test(name))
          if (!name) throw new Error(`no tool matches ${pattern}: ${api.tools(body).join(', ')}`)
          return api.call({ id, name, input })
        })
        return api.resultOf((await request()).body, id)
      },
      endTurn: () => answer(() => api.say('Done.')),
    }
  }

  return { url: `http://127.0.0.1:${server.address().port}`, converse }
}
