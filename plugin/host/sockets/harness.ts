import { XmsgError } from '../../wire/errors.js'
import { check } from '../../wire/validate.js'
import type { CallingProcess } from '../identity/processes.js'
import type { HostParts } from '../parts.js'
import { MAX_SUBAGENTS_PER_SESSION } from '../limits.js'
import { DEFAULT_POLL_SECONDS, type Mailbox } from '../messaging/mailbox.js'
import { envelopeOf } from '../messaging/wire-forms.js'
import { addressOf, fromNameOf, type Party } from '../parties.js'
import type { JsonObject } from '../requests.js'
import { actingAs, OK, openFrame, runAction } from './frames.js'
import type { Newcomer, Pacing, Protocol, Welcomed } from './protocol.js'

interface HarnessSession {
  /** The harness's own id for the session. */
  session: string
  party: Party
  subagents: Set<string>
}

/** These change which sessions are held, so the frames after them wait. */
const CHANGES_SESSIONS = new Set<unknown>(['register', 'detach', 'release', 'continues'])

/** `opencode` and `hermes`: many sessions on one connection. */
class Harness implements Protocol {
  readonly concurrent = true
  readonly #held = new Map<string, HarnessSession>()
  readonly #mailbox: Mailbox
  /** The last change of sessions. It is not a lock: the other frames wait for it, and then run side by side. */
  #settled: Promise<unknown> = Promise.resolve()
  #polling = false

  constructor(
    private readonly parts: HostParts,
    private readonly harness: string,
    private readonly process: CallingProcess,
    private readonly connection: Pacing,
    private readonly unmark: () => void,
  ) {
    this.#mailbox = parts.openMailbox({ repeats: true })
  }

  answer(frame: JsonObject): Promise<object> {
    const answer = this.#settled.then(() => this.#run(frame))
    if (CHANGES_SESSIONS.has(frame.action)) this.#settled = answer.catch(() => undefined)
    return answer
  }

  close(): void {
    for (const held of this.#held.values()) this.#detach(held)
    this.unmark()
  }

  async #run(frame: JsonObject): Promise<object> {
    const { session, ...rest }: { session?: string; request_id?: string } = check('HarnessFrame', frame)
    delete rest.request_id
    const { action, asAgent, fields } = openFrame(rest)
    switch (action) {
      case 'register':
        return this.#register(session, fields)
      case 'detach':
      case 'release': {
        check('NoFields', fields)
        const held = this.#find(session)
        if (action === 'release') await this.parts.directory.release(held.party)
        this.#detach(held)
        return OK
      }
      case 'continues':
        return this.#continues(fields)
      case 'poll':
        return this.#poll(fields)
      case 'ack': {
        const { message_id } = check('HarnessAckRequest', fields)
        if (await this.#mailbox.acknowledge(this.#find(session).party.name, message_id)) return OK
        throw new XmsgError('not_found', 'this session has no message pending under that id')
      }
      case 'subagent': {
        const { event, agent_id } = check('HarnessSubagentRequest', fields)
        if (event === 'start') {
          const { subagents } = this.#find(session)
          const [oldest] = subagents.add(agent_id)
          if (subagents.size > MAX_SUBAGENTS_PER_SESSION) subagents.delete(oldest!)
        }
        const roots = session === undefined ? [...this.#held.values()] : [this.#find(session)]
        if (event === 'end') for (const { subagents } of roots) subagents.delete(agent_id)
        return OK
      }
    }
    const held = session === undefined ? undefined : this.#find(session)
    const caller = (): Party => {
      const { party, subagents } = held ?? this.#find(session)
      return asAgent === session ? party : actingAs(party, asAgent, subagents)
    }
    const bySubagent = asAgent !== undefined && held?.subagents.has(asAgent) === true
    return runAction(this.parts, { action, fields, caller, bySubagent, connection: this.connection })
  }

  #find(session: string | undefined): HarnessSession {
    if (session === undefined) throw new XmsgError('bad_request', 'missing field session')
    const held = this.#held.get(session)
    if (!held)
      throw new XmsgError('denied', `this connection does not hold the session ${JSON.stringify(session)}`)
    return held
  }

  #checkFree(session: string): void {
    if (this.#held.has(session)) {
      throw new XmsgError('conflict', `this connection already holds the session ${JSON.stringify(session)}`)
    }
  }

  async #register(session: string | undefined, fields: JsonObject): Promise<object> {
    const { reclaim } = check('HarnessRegisterRequest', fields)
    if (session === undefined) throw new XmsgError('bad_request', 'missing field session')
    this.#checkFree(session)
    const { party, secret } = await this.parts.directory.joinInstance({
      harness: this.harness,
      label: session,
      reclaim,
      process: this.process,
    })
    this.#held.set(session, { session, party, subagents: new Set() })
    this.#mailbox.add(party.name)
    return { ...OK, address: addressOf(party, this.parts.core.node), reclaim: secret }
  }

  #detach({ session, party }: HarnessSession): void {
    this.#held.delete(session)
    this.#mailbox.remove(party.name)
    this.parts.directory.leave(party)
  }

  async #continues(fields: JsonObject): Promise<object> {
    const { from, to } = check('HarnessContinuesRequest', fields)
    const held = this.#find(from)
    if (to !== from) this.#checkFree(to)
    const party = await this.parts.directory.relabel(held.party, to)
    this.#held.delete(from)
    this.#held.set(to, { ...held, session: to, party })
    return { ...OK, address: addressOf(party, this.parts.core.node) }
  }

  async #poll(fields: JsonObject): Promise<object> {
    const { node } = this.parts.core
    const { wait = DEFAULT_POLL_SECONDS } = check('HarnessPollRequest', fields)
    if (this.#polling) throw new XmsgError('conflict', 'a poll is already pending on this connection')
    this.#polling = true
    const item = await this.#mailbox.poll(wait, this.connection.signal).finally(() => (this.#polling = false))
    const held = [...this.#held.values()].find(({ party }) => party.name === item?.queue)
    if (!item || !held) return { action: 'timeout' }
    return {
      action: 'deliver',
      session: held.session,
      address: addressOf(held.party, node),
      message_id: item.id,
      from_name: fromNameOf(item.sender, node),
      text: item.text,
      envelope: envelopeOf(item, node),
      ...item.extras.fields,
    }
  }
}

export function openHarness({ parts, process, connection }: Newcomer, frame: JsonObject): Welcomed {
  const { harness } = check('HarnessHello', frame)
  return {
    welcome: { ...OK, node: parts.core.node },
    protocol: new Harness(parts, harness, process, connection, parts.processes.addHarness(process)),
  }
}
