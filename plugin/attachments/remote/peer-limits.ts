// What a peer takes, asked before a file is uploaded for it.
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { toXmsgError } from '../../wire/errors.js'
import type { SendCheck } from '../../wire/types.js'
import { check } from '../../wire/validate.js'
import type { Context } from '../context.js'

export const LIMITS_PATH = '/fed/v2/attachments/limits'
/** The send that follows may be for a peer that is off, and must not be held up for long. */
const TIMEOUT_MS = 1500
const MAX_ANSWER_BYTES = 4096

/** Empty for a peer that is off, or older, or an xmsg. */
export async function limitsOfPeer({ host }: Context, node: string): Promise<Omit<SendCheck, 'address'>> {
  const controller = new AbortController()
  const ask = async (): Promise<Omit<SendCheck, 'address'>> => {
    const { headers, body } = await host.peers!.call(node, {
      method: 'GET',
      path: LIMITS_PATH,
      signal: controller.signal,
    })
    if (!(Number(headers['content-length']) <= MAX_ANSWER_BYTES)) return {}
    const { max_attachment_bytes, max_attachments_per_message } = check('PeerLimits', await json(body))
    return { max_attachment_bytes, max_attachments_per_message }
  }
  try {
    return await Promise.race([ask(), sleep(TIMEOUT_MS, {}, { signal: controller.signal })])
  } catch (thrown) {
    const { code, detail } = toXmsgError(thrown)
    return code === 'unavailable' ? { files_refused: detail } : {}
  } finally {
    controller.abort()
  }
}
