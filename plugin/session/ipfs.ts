import { openAsBlob } from 'node:fs'
import { Readable } from 'node:stream'
import { quoted } from '../argument-checks.js'
import { messageOf } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import type { Published, PublishGrant } from './types.js'

export const DEFAULT_KUBO_API = 'http://127.0.0.1:5001'

const MAX_ANSWER_BYTES = 64 * 1024

/** Whatever is left out here is taken from the node's own settings, which would change the CID. */
const ADD_OPTIONS = {
  'cid-version': 1,
  'raw-leaves': true,
  hash: 'sha2-256',
  chunker: 'size-262144',
  'max-file-links': 174,
  trickle: false,
  pin: true,
}

type Kubo = Required<PublishGrant>

interface Answer {
  status: number
  body: string
  lateError?: string
}

export function parseGrant({ kuboApi = DEFAULT_KUBO_API, timeoutSeconds = 30 }: PublishGrant): Kubo {
  const url = URL.canParse(kuboApi) ? new URL(kuboApi) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw new XmsgError(
      'bad_request',
      `Kubo's API must be given as an origin, such as http://127.0.0.1:5001, not ${quoted(kuboApi)}`,
    )
  }
  if (!(timeoutSeconds > 0 && timeoutSeconds <= 86_400)) {
    throw new XmsgError('bad_request', 'publish.timeoutSeconds must be above 0, and at most a day')
  }
  return { kuboApi: url.origin, timeoutSeconds }
}

/** undici's `request`, because `fetch` hides trailers. */
async function postFile({ kuboApi, timeoutSeconds }: Kubo, path: string): Promise<Answer> {
  const { Client, FormData, Response } = await import('undici')
  const client = new Client(kuboApi, { headersTimeout: 0, bodyTimeout: 0 })
  const silence = setTimeout(
    () => void client.destroy(new Error(`it was silent for ${timeoutSeconds} s`)),
    timeoutSeconds * 1000,
  )

  async function* watched(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      silence.refresh()
      yield chunk
    }
  }

  try {
    const form = new FormData()
    // The file's name is no part of its CID, so Kubo is not told it.
    form.set('file', await openAsBlob(path), 'file')
    const encoded = new Response(form)
    const response = await client.request({
      method: 'POST',
      path: '/api/v0/add',
      query: ADD_OPTIONS,
      headers: Object.fromEntries(encoded.headers),
      body: Readable.from(watched(encoded.body!), { objectMode: false }),
    })
    let body = ''
    for await (const chunk of response.body as AsyncIterable<Buffer>) {
      silence.refresh()
      body += chunk.toString()
      if (body.length > MAX_ANSWER_BYTES) throw new Error('its answer was too long to be one of Kubo')
    }
    const lateError = response.trailers['x-stream-error'] ?? response.headers['x-stream-error']
    return { status: response.statusCode, body, lateError: lateError?.toString() }
  } finally {
    await client.destroy()
    clearTimeout(silence)
  }
}

/** Kubo answers with one JSON object a line; the last is the result or the error. */
function lastEvent(body: string): { Hash?: unknown; Message?: unknown } {
  try {
    return (JSON.parse(body.trim().split('\n').at(-1) ?? '') as object | null) ?? {}
  } catch {
    return {}
  }
}

export async function publish(kubo: Kubo, path: string): Promise<Published> {
  const { status, body, lateError } = await postFile(kubo, path).catch((error: unknown) => {
    throw new XmsgError(
      'unavailable',
      `Kubo at ${kubo.kuboApi} gave no answer (${messageOf(error) || 'no connection'}); ` +
        'start it with `ipfs daemon`, or give its address with --kubo-api, then try again',
      { cause: error },
    )
  })
  const { Hash: cid, Message: message } = lastEvent(body)
  // Kubo prints the CID before it pins, so a CID alone does not mean success.
  if (status === 200 && !lateError && typeof cid === 'string' && /^b[a-z2-7]+$/.test(cid)) {
    return { cid, url: `ipfs://${cid}` }
  }
  const cause = lateError || message
  const advice = cause ? 'see its log, then try again' : '--kubo-api must name its RPC API, not its gateway'
  const said = cause ? quoted(cause) : `HTTP ${status} without a usable CID`
  throw new XmsgError('unavailable', `Kubo at ${kubo.kuboApi} did not add the file (${said}); ${advice}`)
}
