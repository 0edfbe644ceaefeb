import { once } from 'node:events'
import { type IncomingMessage, request } from 'node:http'
import type { TLSSocket } from 'node:tls'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { PeerJoinAnswer } from '../../wire/types.js'
import { checkAnswer, errorOf, MAX_ANSWER_BYTES, parseAnswer, readUpTo } from './answers.js'
import type { CodeParts } from './code.js'
import { connectPinned, WrongPin } from './connections.js'
import type { TlsIdentity } from './own-node.js'

export const JOIN_PATH = '/fed/v2/join'
export const JOIN_TIMEOUT_MS = 10_000

async function post(
  socket: TLSSocket,
  secret: string,
  signal: AbortSignal,
): Promise<{ status: number; body?: Buffer }> {
  const headers = { 'content-type': 'application/json' }
  const asking = request({ method: 'POST', path: JOIN_PATH, headers, signal, createConnection: () => socket })
  const [response] = (await once(asking.end(JSON.stringify({ secret })), 'response')) as [IncomingMessage]
  asking.on('error', () => undefined)
  return { status: response.statusCode!, body: await readUpTo(response, MAX_ANSWER_BYTES) }
}

/** Presents a code's secret to the node that made it. Nothing is said before that node has shown the code's key. */
export async function askToJoin(code: CodeParts, tls: TlsIdentity, now: number): Promise<PeerJoinAnswer> {
  const who = `the node at ${code.address}`
  const expired = new XmsgError('gone', 'the code has expired; ask for a new one from `peer invite`')
  const socket = await connectPinned(code.address, code.pin, tls).catch((cause: unknown) => {
    if (cause instanceof WrongPin)
      throw new XmsgError(
        'denied',
        `the code is meant for another key: the pin of ${who} is not the one in the code`,
      )
    if (code.expiresAt <= now) throw expired
    throw new XmsgError(
      'peer_unreachable',
      `${who} can't be reached: ${messageOf(cause)}. Check that it runs, its firewall, and the --address of \`peer invite\``,
    )
  })
  const signal = AbortSignal.timeout(JOIN_TIMEOUT_MS)
  const { status, body } = await post(socket, code.secret, signal)
    .catch(() => {
      if (signal.aborted)
        throw new XmsgError('peer_unreachable', `${who} did not answer; join again with the same code`)
      // A node that has no open invitation hangs up on a stranger without a word.
      if (code.expiresAt <= now) throw expired
      throw new XmsgError(
        'gone',
        `${who} hung up, as it does when no invitation is open: the code was already used, or has expired or been withdrawn`,
      )
    })
    .finally(() => socket.destroy())
  if (status >= 300) throw errorOf(who, status, body)
  return checkAnswer(who, 'PeerJoinAnswer', body && parseAnswer(body))
}
