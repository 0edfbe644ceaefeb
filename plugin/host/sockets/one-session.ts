import { check } from '../../wire/validate.js'
import { addressOf, type Party } from '../parties.js'
import type { JsonObject } from '../requests.js'
import { OK, openFrame, unknownAction } from './frames.js'
import type { Newcomer, Welcomed } from './protocol.js'
import { registerProcess } from './registered-process.js'

/** `pi`: the connection holds one session. All but its queue goes over agent.sock and http.sock. */
export async function openOneSession(newcomer: Newcomer, hello: JsonObject): Promise<Welcomed> {
  const { core, credentials, directory } = newcomer.parts
  const { harness, sessionName: label, reclaim, shared, credential = false } = check('SessionHello', hello)
  let secret = ''
  const join = async (): Promise<Party> => {
    const joined = await directory.joinInstance({
      harness,
      label,
      reclaim,
      shared,
      process: newcomer.process,
    })
    secret = joined.secret
    return joined.party
  }
  const registered = await registerProcess(newcomer, join, { repeats: true, mayShare: credential })
  const issued = credential ? credentials.issue(registered.party) : undefined
  const close = (): void => {
    issued?.withdraw()
    registered.leave()
  }

  async function answer(frame: JsonObject): Promise<object> {
    const { action, fields } = openFrame(frame)
    if (action === 'poll') return registered.poll(fields)
    if (action === 'ack') return registered.ack(fields)
    if (action !== 'release') throw unknownAction(action)
    check('ReleaseRequest', fields)
    await directory.release(registered.party)
    close()
    return OK
  }

  return {
    welcome: {
      ...OK,
      sessionId: registered.party.name,
      address: addressOf(registered.party, core.node),
      reclaim: secret,
      credential: issued?.credential,
    },
    protocol: { answer, close },
  }
}
