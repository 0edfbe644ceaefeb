import { connect } from 'node:tls'
import type { buildConnector, Pool } from 'undici'
import { messageOf, XmsgError } from '../../wire/errors.js'
import { mismatch } from '../../wire/validate.js'
import type { HttpError, PeerMessage, PeerReply, Wire } from '../../wire/types.js'
import type { TlsIdentity, PeerConfig } from './config.js'
import { pinOf } from './pins.js'

const TIMEOUT_MS = 5000
const MAX_ANSWER_BYTES = 4 * 2 ** 20

export class PeerTimeout extends XmsgError {}

/** Hands a connection over only once the pin matches. Sessions are never resumed, so each shows its certificate. */
function pinnedConnector({ origin, pin }: PeerConfig, tls: TlsIdentity): buildConnector.connector {
  return (_options, done) => {
    const host = origin.hostname.replace(/^\[|\]$/g, '')
    const socket = connect({
      host,
      port: Number(origin.port || 443),
      ...tls,
      rejectUnauthorized: false,
    })
    const timer = setTimeout(() => socket.destroy(new Error('the handshake timed out')), TIMEOUT_MS)
    const fail = (error: Error): void => {
      clearTimeout(timer)
      done(error, null)
    }
    socket.once('error', fail).once('secureConnect', () => {
      const certificate = socket.getPeerX509Certificate()
      if (!certificate || pinOf(certificate) !== pin) {
        return void socket.destroy(new Error('its certificate does not match the pin in the peers file'))
      }
      clearTimeout(timer)
      done(null, socket.off('error', fail).setNoDelay())
    })
  }
}

/** The client for one peer. A failure that leaves the outcome unknown is `peer_unreachable`. */
export class Peer {
  readonly name: string
  #pool: Promise<Pool> | undefined

  constructor(
    readonly config: PeerConfig,
    private readonly tls: TlsIdentity,
  ) {
    this.name = config.name
  }

  sendMessage(message: PeerMessage): Promise<Wire['PeerMessageAnswer']> {
    return this.#call('PeerMessageAnswer', '/fed/v2/messages', message)
  }

  sendReply(reply: PeerReply): Promise<Wire['PeerReplyAnswer']> {
    return this.#call('PeerReplyAnswer', '/fed/v2/replies', reply)
  }

  sessions(): Promise<Wire['PeerSessions']> {
    return this.#call('PeerSessions', '/fed/v2/sessions?v=2')
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy()
  }

  async #call<Name extends keyof Wire>(expected: Name, path: string, body?: object): Promise<Wire[Name]> {
    const who = `the peer ${this.config.nickname} (${this.config.origin.host})`
    const { status, answer } = await this.#exchange(who, path, body)
    if (status >= 400 && !mismatch('HttpError', answer)) {
      const { error, detail } = answer as HttpError
      throw new XmsgError(error, `${who} refused: ${detail.slice(0, 1000)}`)
    }
    const fault = status >= 300 ? `HTTP ${status} ${JSON.stringify(answer)}` : mismatch(expected, answer)
    if (fault)
      throw new XmsgError('peer_unreachable', `${who} gave an unexpected answer: ${fault.slice(0, 1000)}`)
    return answer as Wire[Name]
  }

  async #exchange(who: string, path: string, body?: object): Promise<{ status: number; answer: unknown }> {
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    const connector = pinnedConnector(this.config, this.tls)
    this.#pool ??= import('undici').then(
      ({ Pool }) => new Pool(this.config.origin, { connect: connector, maxResponseSize: MAX_ANSWER_BYTES }),
    )
    try {
      const response = await (
        await this.#pool
      ).request({
        path,
        signal,
        method: body ? 'POST' : 'GET',
        ...(body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } }),
      })
      return { status: response.statusCode, answer: await response.body.json() }
    } catch (cause) {
      if (signal.aborted)
        throw new PeerTimeout('peer_unreachable', `${who} did not answer within ${TIMEOUT_MS / 1000} s`)
      throw new XmsgError(
        'peer_unreachable',
        `${who} can't be reached: ${messageOf(cause)}. Check that it runs, and that each peers file has the other's pin`,
        { cause },
      )
    }
  }
}
