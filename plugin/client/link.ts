import type { Ref } from '../wire/types.js'
import { clientClosed, DaemonDown, hasCode } from './transports/errors.js'
import type { IdentifyOptions } from './identity/presence.js'
import type { Client, ConnectOptions, FileAddress } from './types.js'
import { countdown, pause } from './transports/waiting.js'

const RECONNECT_MS = 1000
const MAX_REMEMBERED_PLACES = 10_000

interface LinkedFiles extends Pick<Client, 'readAttachment' | 'download' | 'status'> {
  /** The daemon's list, and after it the files that it does not list but that this link has seen. */
  listAttachments(query: {
    cursor?: string
    limit?: number
  }): Promise<{ attachments: { message_id: string; attachment: { sha256: string } }[]; cursor?: string }>
}

/** A client that is connected when it is needed, and again after the daemon has gone away. */
export class DaemonLink {
  private current: Promise<Client> | undefined
  private retry: NodeJS.Timeout | undefined
  private isClosed = false
  private wasEnclosed = false
  private readonly places = new Map<string, { messageId: string; index: number }>()

  constructor(private readonly options: () => Promise<ConnectOptions>) {}

  /** For a session: the files of the caller's messages. */
  readonly files: LinkedFiles = {
    readAttachment: async (file) => {
      const range = await this.atKnownPlace(file, (client, located) => client.readAttachment(located))
      if ('messageId' in file) this.rememberPlace(range.attachment, file.messageId, file.index)
      return range
    },
    download: (file) => this.atKnownPlace(file, (client, located) => client.download(located)),
    status: async (query) => (await this.client()).status(query),
    listAttachments: async (query) => {
      const client = await this.client()
      const { attachments = [], cursor } = (await client.offers('listing'))
        ? await client.listAttachments(query)
        : {}
      const seen = cursor === undefined ? [...this.places] : []
      const unlisted = seen.map(([sha256, { messageId }]) => ({
        message_id: messageId,
        attachment: { sha256 },
      }))
      return { attachments: [...attachments, ...unlisted], cursor }
    },
  }

  client(): Promise<Client> {
    if (this.isClosed) return Promise.reject(clientClosed())
    if (this.current) return this.current
    const connecting = this.connect()
    const forget = (): void => (this.current = undefined)
    connecting.then((client) => client.closed.then(forget).then(() => client.close()), forget).catch(() => {})
    return (this.current = connecting)
  }

  /**
   * Runs a call that waits for up to `seconds`. If the daemon goes away meanwhile, it runs again with the time
   * that is left once the daemon is back. A daemon that is down from the start is not waited for.
   */
  async waiting<T>(
    seconds: number,
    signal: AbortSignal | undefined,
    work: (client: Client, secondsLeft: number) => Promise<T>,
  ): Promise<T> {
    const secondsLeft = countdown(seconds)
    await this.client()
    for (; ; await pause(signal)) {
      try {
        return await work(await this.client(), secondsLeft())
      } catch (error) {
        if (!(error instanceof DaemonDown) || this.isClosed || secondsLeft() === 0) throw error
      }
    }
  }

  /** Holds a connection from now on, so that others see this agent and can write to it before it calls a tool. */
  stayConnected(): void {
    const again = (error: unknown): void => {
      // A token that was refused stays so, and each attempt would be a line in the daemon's log.
      if (!this.isClosed && !hasCode(error, 'denied'))
        this.retry = setTimeout(() => this.stayConnected(), RECONNECT_MS)
    }
    this.client()
      .then((client) => client.closed)
      .then(again, again)
  }

  /** Notes which message carries each file, for a daemon that can't find one by its hash. */
  remember(messageId: string, refs: readonly Ref[] = []): void {
    refs.forEach((ref, index) => this.rememberPlace(ref, messageId, index))
  }

  async close(): Promise<void> {
    this.isClosed = true
    clearTimeout(this.retry)
    await (await this.current?.catch(() => undefined))?.close()
  }

  /** After a restart this may be back before the session that it runs inside, and must not become another agent. */
  private async connect(): Promise<Client> {
    const options: IdentifyOptions = { ...(await this.options()), enclosedOnly: this.wasEnclosed }
    const client = await (await import('./index.js')).connect(options)
    this.wasEnclosed = !client.identity.registered
    return client
  }

  private rememberPlace({ sha256 }: Ref, messageId: string, index: number): void {
    this.places.delete(sha256)
    this.places.set(sha256, { messageId, index })
    if (this.places.size > MAX_REMEMBERED_PLACES) this.places.delete(this.places.keys().next().value!)
  }

  private async atKnownPlace<T>(
    file: FileAddress,
    call: (client: Client, file: FileAddress) => Promise<T>,
  ): Promise<T> {
    const client = await this.client()
    if (!('sha256' in file) || (await client.offers('hashes'))) return call(client, file)
    const { sha256, ...range } = file
    const place = this.places.get(sha256)
    return call(client, place ? { ...range, ...place } : file)
  }
}
