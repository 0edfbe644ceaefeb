// A caller on the daemon's own machine, of any kind.
import type { Socket } from 'node:net'
import type { ConformanceActorKind } from './types.js'
import { checkFrame, checkPage, decodePage, schemaOf, type Actor, type LastExchange } from './answers.js'
import type { CallerProcess, CallerProcesses } from './caller-processes.js'
import type { DaemonUnderTest } from './daemon-under-test.js'
import { callHttp, type HttpAnswer, type HttpCall } from './http.js'
import { Lines } from './lines.js'
import { RegisteredSession, type HelloKind } from './registered-session.js'
import { ROUTES } from './routes.js'
import type { Fields } from './values.js'
import { connected, LOOPBACK } from './waiting.js'

type Kind = Exclude<ConformanceActorKind, 'peer'>
type Transport = 'agent' | 'register' | 'http' | 'tcp'

/** How each kind registers, if at all, and where its calls go. */
const KINDS: Record<Kind, { protocol?: HelloKind; transport: Transport }> = {
  agent: { protocol: 'pi', transport: 'agent' },
  http: { protocol: 'pi', transport: 'http' },
  harness: { protocol: 'opencode', transport: 'register' },
  service: { protocol: 'svc', transport: 'agent' },
  anonymous: { transport: 'http' },
  tcp: { transport: 'tcp' },
  unregistered: { transport: 'agent' },
}

let actorsMade = 0

export class LocalActor implements Actor {
  readonly facts: Fields
  readonly #transport: Transport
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
    const { protocol, transport } = KINDS[kind]
    // No two runs share a principal, so none sees what another has staged.
    this.#label = protocol === 'svc' ? daemon.takeServiceName() : `${name}-${++actorsMade}`
    this.#transport = transport
    this.facts = { label: this.#label }
    if (protocol) {
      this.#session = new RegisteredSession(protocol, this.#label)
      this.#caller = callers.take(protocol)
    }
  }

  async enter(hello: Fields = {}): Promise<void> {
    await this.#hangUp()
    if (this.#session)
      Object.assign(this.facts, await this.#session.open(await this.#lines('register'), hello))
  }

  async leave(): Promise<void> {
    const session = this.#session
    const reusable = session?.lines && session.protocol !== 'svc'
    if (reusable && !(await this.act('release', {})).error) {
      this.callers.giveBack(session.protocol, this.#caller!)
      this.#caller = undefined
    }
  }

  abandon(): void {
    for (const socket of this.#sockets) socket.destroy()
    this.#caller?.end()
  }

  async act(action: string, fields: Fields, via?: 'agent' | 'http'): Promise<Fields> {
    const transport = via ?? this.#transport
    switch (action) {
      case 'receive':
        return this.#registered().receive(fields)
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
    return callHttp(await this.#connect(tcp ? 'tcp' : 'http'), tcp ? 'TCP' : 'http.sock', call, this.exchange)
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
