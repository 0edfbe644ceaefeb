// The three protocols of register.sock, behind one interface.
import { accepted, checkFrame } from './answers.js'
import type { Lines } from './lines.js'
import type { Fields } from './values.js'

export type HelloKind = 'pi' | 'opencode' | 'svc'

const DELIVERIES = { pi: 'SessionDelivery', opencode: 'HarnessDelivery', svc: 'ServiceDelivery' }

/** One session or service, across its connections. */
export class RegisteredSession {
  lines: Lines | undefined
  #reclaim: { id: unknown; secret: unknown } | undefined
  #requests = 0

  constructor(
    readonly protocol: HelloKind,
    readonly label: string,
  ) {}

  /** Registers on a new connection, with the address it had before, if any. Returns the facts about it. */
  async open(lines: Lines, changes: Fields): Promise<Fields> {
    this.lines = lines
    const { protocol: harness, label } = this
    const reclaim = this.#reclaim
    const hello = { pi: { sessionName: label, reclaim }, opencode: {}, svc: { name: label } }[harness]
    const schema = { pi: 'SessionWelcome', opencode: 'HarnessWelcome', svc: 'ServiceWelcome' }[harness]
    const welcome = accepted(checkFrame(schema, await lines.ask({ harness, ...hello, ...changes })))
    const session =
      harness === 'opencode'
        ? accepted(await this.ask('HarnessRegisterAnswer', { action: 'register', reclaim }))
        : welcome
    const id = (session.address as string).split('@')[0]
    this.#reclaim = { id, secret: session.reclaim }
    return {
      id,
      label,
      address: session.address,
      node: welcome.node,
      credential: welcome.credential,
      welcome,
    }
  }

  async ask(schema: string, frame: Fields): Promise<Fields> {
    return checkFrame(schema, await this.#exchange({ ...this.#session(), ...frame }))
  }

  release(): Promise<Fields> {
    this.#reclaim = undefined
    return this.ask('Ok', { action: 'release' })
  }

  /** Polls once, and unless `ack` is false acknowledges what came. Answers in a harness's field names. */
  async receive({ wait = 5, ack = true }: Fields): Promise<Fields> {
    const harness = this.protocol === 'opencode'
    const polled = (await this.#exchange({
      action: 'poll',
      [harness ? 'wait' : 'waitSecs']: wait,
    })) as Fields | null
    const frame = checkFrame(polled?.action === 'timeout' ? 'PollTimeout' : DELIVERIES[this.protocol], polled)
    if (frame.action !== 'deliver') return frame
    const message_id = frame.message_id ?? frame.messageId
    if (ack) {
      const { exchange } = this.lines!
      const delivery = { ...exchange }
      accepted(await this.ask('Ok', { action: 'ack', [harness ? 'message_id' : 'messageId']: message_id }))
      Object.assign(exchange, delivery)
    }
    return { ...frame, message_id, from_name: frame.from_name ?? frame.fromName }
  }

  /** A service replies on its own connection, and learns only the reply's id. */
  async serviceReply({ message_id, idempotency_key, ...rest }: Fields): Promise<Fields> {
    const frame = { action: 'reply', messageId: message_id, idempotencyKey: idempotency_key, ...rest }
    const answer = await this.ask('ServiceReplyAnswer', frame)
    return answer.error ? answer : { reply: { pushedMessageId: answer.messageId } }
  }

  #session(): Fields {
    return this.protocol === 'opencode' ? { session: this.label } : {}
  }

  async #exchange(frame: Fields): Promise<unknown> {
    if (!this.lines) throw new Error(`${this.label} is not connected`)
    if (this.protocol !== 'opencode') return this.lines.ask(frame)
    const sent = `request-${++this.#requests}`
    const { request_id, ...answer } = {
      ...((await this.lines.ask({ request_id: sent, ...frame })) as Fields),
    }
    if (request_id !== sent) throw new Error('the answer does not echo request_id')
    return answer
  }
}
