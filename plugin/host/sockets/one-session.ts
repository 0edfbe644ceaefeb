import { check } from '../../wire/validate.js'
import { addressOf, type Party } from '../parties.js'
import type { JsonObject } from '../requests.js'
import { openFrame, unknownAction } from './actions.js'
import { OK } from './connection.js'
import type { Hello, Registered } from './register.js'
import { takeSeat } from './seat.js'

/** `pi`: the process is one session. All but its queue goes over agent.sock and http.sock. */
export async function openOneSession(hello: Hello): Promise<Registered> {
  const { core, directory } = hello.daemon
  const { harness, sessionName: label, reclaim, shared } = check('SessionHello', hello.frame)
  let secret = ''
  const join = async (): Promise<Party> => {
    const joined = await directory.joinInstance({ harness, label, reclaim, shared })
    secret = joined.secret
    return joined.party
  }
  const seat = await takeSeat(hello, join, { repeats: true })

  async function answer(frame: JsonObject): Promise<object> {
    const { action, fields } = openFrame(frame)
    if (action === 'poll') return seat.poll(fields)
    if (action === 'ack') return seat.ack(fields)
    if (action !== 'release') throw unknownAction(action)
    check('ReleaseRequest', fields)
    await directory.release(seat.party)
    seat.leave()
    return OK
  }

  return {
    welcome: {
      ...OK,
      sessionId: seat.party.name,
      address: addressOf(seat.party, core.node),
      reclaim: secret,
    },
    protocol: { answer, close: seat.leave },
  }
}
