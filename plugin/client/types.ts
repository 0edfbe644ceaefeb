import type { Readable } from 'node:stream'
import type { Entry } from '../outgoing/entries.js'
import type { ReadableFiles } from '../outgoing/readable-files.js'
import type { SecretsRule } from '../outgoing/secrets.js'
import type { StagedFile, StageOptions } from '../outgoing/stage.js'
import type { SocketPaths } from '../platform/locations.js'
import type { Extracted, FileAddress } from '../session/types.js'
import type {
  AttachmentLimits,
  AttachmentList,
  CreateTokenAnswer,
  DaemonInfo,
  DeliveryStatus,
  ListRequest,
  Range,
  RecipientList,
  Ref,
  ReplyRecord,
  Revocation,
  SendResult,
  TokenRecord,
} from '../wire/types.js'

export interface ConnectOptions {
  /** The label to register under. By default: the session this process runs inside, else the OS user's name. */
  as?: string
  /** Without `as`, and outside any session: the label to use in place of the OS user's name. */
  defaultLabel?: string
  /** Names the identity file, when that should not be the label: two keys are two agents, whatever their labels. */
  identityKey?: string
  sockets?: Partial<SocketPaths>
  stateDir?: string
  /** Where to use the token: `http://HOST:PORT`, or a proxy's `https` URL. By default XMSG_URL, else http.sock. */
  url?: string
  /** Connects over HTTP alone, as the token's address. By default XMSG_TOKEN; an empty string stands for none. */
  token?: string
  /** Waits up to 60 s for a daemon that went away, takes up the same address, and repeats the calls that failed. */
  reconnect?: boolean
  /** Seconds to wait for a file that is arriving from another node. By default, for as long as it advances. */
  arrivalWait?: number
  /** Told about once a second how far such a file is. */
  onArriving?: (arrival: Arrival) => void
  /** Called with what the user should know although nothing failed, such as that a saved address was refused. */
  onWarning?: (message: string) => void
  /** With `refuse`, a file that looks like a secret is `denied`. By default XMSG_SECRETS, else `warn`. */
  secrets?: SecretsRule
}

export interface Arrival {
  attachment: Ref
  /** The bytes that the daemon has so far. */
  received: number
}

export interface Identity {
  /** `ID@NODE`. If a first pairing renames the node, the next `list` brings the new name. */
  address: string
  label?: string
  /** False inside another process's session, whose harness delivers the messages. */
  registered: boolean
}

export type AttachInput = Entry &
  Pick<StageOptions, 'compress'> & { onProgress?: (bytesSent: number) => void }

export interface StagingOptions extends StageOptions {
  /** Whom the message is for, or which it answers: a file that their node would refuse is then not uploaded. */
  to?: readonly string[]
  replyTo?: string
  /** The files that ids name. By default those of the caller's messages. */
  readable?: ReadableFiles
}

/** What came of the message to one more recipient. `error` reads `CODE: DETAIL`. */
export type Copy = { to: string } & (SendResult | { error: string })

export interface Sent extends SendResult {
  cc?: Copy[]
}

export interface Content {
  text: string
  attachments?: Ref[]
  idempotencyKey?: string
}

export interface Message {
  messageId: string
  fromName: string
  text: string
  envelope: string
  attachments: Ref[]
  /** For a reply: the message that it answers. */
  inReplyTo?: string
  /** Takes the message off the queue. Without it, the message is offered again. */
  ack(): Promise<void>
}

export type { FileAddress }

export interface Download {
  attachment: Ref
  /** Fails with `integrity`, instead of ending, if the whole file does not match its Ref. */
  body: Readable
}

/** An addition to xmsg's baseline protocol, which a daemon may lack. */
export type Feature =
  | 'limits'
  | 'listing'
  | 'hashes'
  | 'streaming'
  | 'details'
  | 'revoke'
  | 'status'
  | 'outcomes'
  | 'progress'
  | 'watch'
  | 'tokens'
  | 'check'

/** Every method rejects with an XmsgError; a daemon that can't be reached is `unavailable`. */
export interface Client {
  readonly identity: Identity
  /** Resolves when the client is closed, or the daemon has gone and is not waited for. By token, only the former. */
  readonly closed: Promise<void>
  /** Whether the daemon has an addition. A call that needs one that it lacks is `unavailable`. */
  offers(feature: Feature): Promise<boolean>
  /** `unavailable` from a daemon that offers the baseline alone, as are lists and reads by hash. */
  limits(): Promise<AttachmentLimits>
  /** Undefined for a daemon that does not describe itself. */
  info(): Promise<DaemonInfo | undefined>
  /** The files and folders that the daemon says must never be sent. It tells none to a token. */
  protectedPaths(): Promise<string[]>
  attach(input: AttachInput): Promise<Ref>
  /** Stages all the files of one message, and tells of each what its sender should know. */
  stage(entries: readonly Entry[], options?: StagingOptions): Promise<StagedFile[]>
  /** Each recipient gets a message of its own. It rejects only if none went, or the first may not have. */
  send(message: Content & { to: string | string[]; cc?: readonly string[] }): Promise<Sent>
  reply(message: Content & { messageId: string }): Promise<ReplyRecord>
  replies(query: {
    messageId: string
    wait?: number
    after?: number
    signal?: AbortSignal
  }): Promise<ReplyRecord[]>
  /** Takes back one file of a message, or all. Either party may. */
  revoke(file: { messageId: string; index?: number }): Promise<Revocation>
  /** How far a message has come, and whether its files were read or revoked. */
  status(query: { messageId: string; details?: boolean }): Promise<DeliveryStatus>
  /** Whether a message from a sender who is not anonymous is queued, or comes within `wait` seconds. It takes none. */
  watch(options?: { wait?: number; signal?: AbortSignal }): Promise<boolean>
  /** `details` is dropped for a daemon that lacks them, here and elsewhere. A newer xmsg adds `total` and `truncated`. */
  list(query?: ListRequest): Promise<RecipientList & { total?: number; truncated?: boolean }>
  /**
   * What is queued, each message once. It ends once nothing has come for `wait` seconds, or when `signal`
   * aborts. With a baseline daemon it also ends at a message that is left unacknowledged.
   */
  messages(options?: { wait?: number; signal?: AbortSignal }): AsyncIterable<Message>
  listAttachments(query?: {
    messageId?: string
    outcomes?: boolean
    limit?: number
    cursor?: string
    details?: boolean
  }): Promise<AttachmentList>
  /** One page, as the wire gives it. */
  readAttachment(file: FileAddress & { offset?: number; length?: number }): Promise<Range>
  /** The file as a stream; with `start`, its bytes from there on, which can't be checked against the hash. */
  download(file: FileAddress & { start?: number }): Promise<Download>
  /** Unpacks an archive as the new folder `path`, or with `into` as a new one in it. A lone gzip gives a file. */
  extract(
    file: FileAddress & { member?: string; signal?: AbortSignal },
    path: string,
    options?: { into?: boolean },
  ): Promise<Extracted>
  /** A token for this client's own address, which lasts `ttl` seconds or until it is revoked. Sockets only. */
  createToken(options?: { ttl?: number }): Promise<Omit<CreateTokenAnswer, 'status'>>
  listTokens(): Promise<TokenRecord[]>
  revokeToken(token: { id: string }): Promise<void>
  close(): Promise<void>
}
