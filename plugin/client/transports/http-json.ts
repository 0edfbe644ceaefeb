import type { IncomingMessage } from 'node:http'
import { XmsgError } from '../../wire/errors.js'
import { lostDaemon } from './errors.js'

/** The JSON body of a response from `location`. */
export async function jsonOf<Body>(response: IncomingMessage, location: string): Promise<Body> {
  const chunks = await response.toArray().catch((error: unknown) => {
    throw lostDaemon(location, error)
  })
  try {
    return JSON.parse(Buffer.concat(chunks as Buffer[]).toString()) as Body
  } catch {
    throw new XmsgError(
      'unavailable',
      `${location} did not answer with JSON, as a daemon does; check the URL`,
    )
  }
}
