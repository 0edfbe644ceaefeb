// A caller on the daemon's own machine, of any kind.
import type { Socket } from 'node:net'
import type { ConformanceActorKind } from './types.js'
import {
  accepted,
  checkFrame,
  checkPage,
  decodePage,
  schemaOf,
  type Actor,
  type LastExchange,
} from './answers.js'
import type { CallerProcess, CallerProcesses } from './caller-processes.js'
import type { DaemonUnderTest } from './daemon-under-test.js'
import { callHttp, type HttpAnswer, type HttpCall } from './http.js'
import { Lines } from './lines.js'
import type { PeerKind } from './peer.js'
import { RegisteredSession, type HelloKind } from './registered-session.js'
import { ROUTES } from './routes.js'
import type { Fields } from './values.js'
import { connected, LOOPBACK } from './waiting.js'

type Kind = Exclude<ConformanceActorKind, PeerKind>
type Transport = 'agent' | 'register' | 'http' | 'tcp'
/** What an actor's calls carry to say who it is. An actor without one is known by its process, if at all. */
type Proof = 'credential' | 'token'

/** How each kind registers, if at all, and where its calls go. */
const KINDS: Record<Kind, { protocol?: HelloKind; transport: Transport; proof?: Proof }> = {
  agent: { protocol: 'pi', transport: 'agent' },
  http: { protocol: 'pi', transport: 'http' },
  harness: { protocol: 'opencode', transport: 'register' },
  service: { protocol: 'svc', transport: 'agent' },
  anonymous: { transport: 'http' },
  tcp: { transport: 'tcp' },
  unregistered: { transport: 'agent' },
  credential: { protocol: 'pi', transport: 'agent', proof: 'credential' },
  token: { protocol: 'pi', transport: 'tcp', proof: 'token' },
}

let actorsMade = 0

export class LocalActor implements Actor {
  readonly facts: Fields
  readonly #transport: Transport
  readonly #proof: Proof | undefined
  readonly #label: string
  #session: RegisteredSession | undefined
  /** Without one, the runner itself connects: no daemon knows its process. */
  #caller: CallerProcess | undefined
  #agent: Lines | undefined
  readonly #sockets: Socket[] = []

  constructor(
    name: string,
    kind: Kind,
    readonly daemon: DaemonUnderTest,
    readonly callers: CallerProcesses,
    readonly exchange: LastExchange,
  ) {
    const { protocol, transport, proof } = KINDS[kind]
    // No two runs share a principal, so none sees what another has staged.
    this.#label = protocol === 'svc' ? daemon.takeServiceName() : `${name}-${++actorsMade}`
    this.#transport = transport
    this.#proof = proof
    this.facts = { label: this.#label }
    if (protocol) {
      this.#session = new RegisteredSession(protocol, this.#label)
      this.#caller = proof ? callers.shared() : callers.take(protocol)
    }
  }

  async enter(hello: Fields = {}): Promise<void> {
    await this.#hangUp()
    if (!this.#session) return
    const changes = { ...(this.#proof && { credential: true }), ...hello }
    Object.assign(this.facts, await this.#session.open(await this.#lines('register'), changes))
    // A token is made once: it must outlast its maker's connection, and a restart.
    if (this.#proof !== 'token' || this.facts.token) return
    const { id, token } = accepted(await this.#frame('agent', 'create_token', {}))
    Object.assign(this.facts, { token, token_id: id })
  }

  async leave(): Promise<void> {
    const session = this.#session
    const reusable = session?.lines && session.protocol !== 'svc'
    if (reusable && !(await this.act('release', {})).error && !this.#proof) {
      this.callers.giveBack(session.protocol, this.#caller!)
      this.#caller = undefined
    }
  }

  abandon(): void {
    for (const socket of this.#sockets) socket.destroy()
    if (!this.#proof) this.#caller?.end()
  }

  async act(action: string, fields: Fields, via?: 'agent' | 'http'): Promise<Fields> {
    const transport = via ?? this.#transport
    switch (action) {
      case 'receive':
        return this.#proof === 'token'
          ? this.#receiveOverHttp(transport, fields)
          : this.#registered().receive(fields)
      case 'release':
        return this.#registered()
          .release()
          .finally(() => this.#hangUp())
      case 'disconnect':
        return this.#hangUp().then(() => ({}))
      case 'reconnect':
        return this.enter(fields).then(() => ({ ...this.facts }))
      case 'http':
        return this.#http(transport, fields as unknown as HttpCall)
      case 'line':
        return this.#line(transport, fields)
    }
    if (action === 'reply' && !via && this.#session?.protocol === 'svc')
      return this.#session.serviceReply(fields)
    const overHttp = transport === 'http' || transport === 'tcp'
    const answer = await (overHttp
      ? this.#route(transport, action, fields)
      : this.#frame(transport, action, fields))
    if (action === 'read_attachment' && !answer.error) checkPage(answer, fields.offset)
    return answer
  }

  async #frame(transport: Transport, action: string, fields: Fields): Promise<Fields> {
    const frame = {
      action,
      ...(this.#proof && { credential: this.facts.credential }),
      ...fields,
      ...(Buffer.isBuffer(fields.data) && { data: fields.data.toString('base64') }),
    }
    const schema = schemaOf(action, fields)
    const answer =
      transport === 'register'
        ? await this.#registered().ask(schema, frame)
        : checkFrame(schema, await (await this.#agentLines()).ask(frame))
    return action === 'read_attachment' && !answer.error ? decodePage(answer) : answer
  }

  async #route(transport: Transport, action: string, fields: Fields): Promise<Fields> {
    const route = ROUTES[action]
    if (!route) throw new Error(`HTTP does not offer ${action}`)
    const response = await this.#http(transport, route.call(fields, this.#session ? undefined : this.#label))
    return response.error
      ? { error: response.error, detail: response.detail }
      : route.answer(response, fields)
  }

  async #http(transport: Transport, call: HttpCall): Promise<HttpAnswer> {
    const tcp = transport === 'tcp'
    const bearer = this.#proof && { authorization: `Bearer ${this.facts[this.#proof] as string}` }
    const socket = await this.#connect(tcp ? 'tcp' : 'http')
    return callHttp(
      socket,
      tcp ? 'TCP' : 'http.sock',
      { ...call, headers: { ...bearer, ...call.headers } },
      this.exchange,
    )
  }

  /** As `RegisteredSession.receive`. */
  async #receiveOverHttp(transport: Transport, { wait = 5, ack = true, skip }: Fields): Promise<Fields> {
    const { status, json, error, detail } = await this.#http(transport, {
      path: '/v1/inbox',
      query: { wait, skip },
    })
    if (error) return { error, detail }
    if (status === 204) return { action: 'timeout' }
    const frame = json as Fields
    if (ack) {
      const delivery = { ...this.exchange }
      accepted(
        await this.#http(transport, { method: 'POST', path: `/v1/inbox/${frame.messageId as string}/ack` }),
      )
      Object.assign(this.exchange, delivery)
    }
    return { ...frame, message_id: frame.messageId, from_name: frame.fromName }
  }

  /** Writes `text` as it is. The answer must fit `schema`, or be an error. */
  async #line(transport: Transport, { text, schema = 'Ok', closes }: Fields): Promise<Fields> {
    const lines = transport === 'register' ? this.#registered().lines! : await this.#agentLines()
    const answer = { ...((await lines.ask(text as string)) as Fields) }
    // A harness's broken line has no id to echo, so a daemon may put anything there.
    delete answer.request_id
    if (closes) await lines.closed.then(() => this.#hangUp())
    return checkFrame(schema as string, answer)
  }

  #registered(): RegisteredSession {
    if (!this.#session) throw new Error(`${this.#label} is of a kind that does not register`)
    return this.#session
  }

  async #hangUp(): Promise<void> {
    await Promise.all([this.#agent?.end(), this.#session?.lines?.end()])
    this.#agent = undefined
    if (this.#session) this.#session.lines = undefined
  }

  async #agentLines(): Promise<Lines> {
    return (this.#agent ??= await this.#lines('agent'))
  }

  async #lines(name: 'agent' | 'register'): Promise<Lines> {
    return new Lines(await this.#connect(name), `${name}.sock`, this.exchange)
  }

  async #connect(transport: Transport): Promise<Socket> {
    const { sockets, port } = this.daemon
    const socket = await (transport === 'tcp'
      ? connected({ host: LOOPBACK, port })
      : (this.#caller?.connect(sockets[transport]) ?? connected({ path: sockets[transport] })))
    this.#sockets.push(socket)
    return socket
  }
}
