// Generated from schema/ by `npm run types`. Change the schemas, not this file.
/* eslint-disable @typescript-eslint/no-empty-object-type */

/**
 * Seconds to wait; more than 60 is cut to 60.
 */
export type Wait = number
/**
 * 1 to 128 bytes with no control character. Checked in its turn, which for an idempotency key is after the Refs.
 */
export type Key = string
/**
 * 64 lower-case hex digits
 */
export type Sha256 = string
export type AttachRequest = AttachInline | AttachPath | AttachChunk | AttachFinalise
export type ProgressRequest = ProgressByIndex | ProgressByHash
/**
 * a ULID
 */
export type Ulid = string
export type Refs = Ref[]
export type ErrorCode =
  | 'bad_request'
  | 'bad_sender'
  | 'denied'
  | 'unattested'
  | 'not_found'
  | 'ambiguous'
  | 'conflict'
  | 'live_elsewhere'
  | 'process_already_registered'
  | 'gone'
  | 'payload_too_large'
  | 'rate_limited'
  | 'internal'
  | 'insecure_socket_dir'
  | 'integrity'
  | 'unavailable'
  | 'service_unavailable'
  | 'peer_unreachable'
  | 'storage_full'
/**
 * 1 to 256 letters, digits or ._~/:-
 */
export type PeerName = string
/**
 * The answer of GET /fed/v2/messages/{id}/replies: ReplyRecords with their replier.
 */
export type PeerReplyRecords = {
  seq: number
  messageId: Ulid
  createdAt: number
  replierSessionId: string
  text: string
  pushOutcome: string | null
  pushedMessageId: Ulid | null
  replier: Origin
  [k: string]: unknown
}[]
export type PeerSessions = PeerSession[]
/**
 * How far the message has come, such as `queued` or `delivered`; `unknown` if the host does not say.
 */
export type DeliveryOutcome = string
/**
 * When someone other than the sender first read or forwarded the file, in epoch seconds.
 */
export type ReadAt = number
/**
 * Only for a message that went to another node: whether that node said that it dropped its copy.
 */
export type PeerRevocation = 'dropped' | 'unconfirmed'
export type PeerRights = ('send' | 'reply' | 'list' | 'files')[]
/**
 * 1 to 64 letters, digits or ._-
 */
export type Nickname = string
/**
 * HOST:PORT
 */
export type PeerAddress = string
export type ReadRequest = ReadByIndex | ReadByHash
export type ReplyRecords = ReplyRecord[]

/**
 * Every definition, by name.
 */
export interface Wire {
  McpStartRequest: McpStartRequest
  McpStartAnswer: McpStartAnswer
  InboxRequest: InboxRequest
  AttachInline: AttachInline
  AttachPath: AttachPath
  AttachChunk: AttachChunk
  AttachFinalise: AttachFinalise
  AttachRequest: AttachRequest
  AttachAnswer: AttachAnswer
  AttachChunkAnswer: AttachChunkAnswer
  AttachQuery: AttachQuery
  AttachmentLimits: AttachmentLimits
  AttachmentLimitsAnswer: AttachmentLimitsAnswer
  Pending: Pending
  ProgressByIndex: ProgressByIndex
  ProgressByHash: ProgressByHash
  ProgressRequest: ProgressRequest
  AttachmentProgress: AttachmentProgress
  AttachmentProgressAnswer: AttachmentProgressAnswer
  BackupHeader: BackupHeader
  Sha256: Sha256
  Ulid: Ulid
  Key: Key
  Wait: Wait
  Ref: Ref
  Refs: Refs
  Origin: Origin
  ErrorCode: ErrorCode
  SocketError: SocketError
  HttpError: HttpError
  Ok: Ok
  NoFields: NoFields
  Frame: Frame
  PeerName: PeerName
  PeerOrigin: PeerOrigin
  PeerMessage: PeerMessage
  PeerMessageAnswer: PeerMessageAnswer
  PeerReply: PeerReply
  PeerReplyAnswer: PeerReplyAnswer
  PeerReplyRecords: PeerReplyRecords
  PeerFileQuery: PeerFileQuery
  PeerHeaders: PeerHeaders
  PeerLimits: PeerLimits
  PeerSessionsQuery: PeerSessionsQuery
  PeerSession: PeerSession
  ListedPeerSession: ListedPeerSession
  PeerSessions: PeerSessions
  HarnessHello: HarnessHello
  HarnessWelcome: HarnessWelcome
  HarnessFrame: HarnessFrame
  HarnessRegisterRequest: HarnessRegisterRequest
  HarnessRegisterAnswer: HarnessRegisterAnswer
  HarnessContinuesRequest: HarnessContinuesRequest
  HarnessContinuesAnswer: HarnessContinuesAnswer
  HarnessPollRequest: HarnessPollRequest
  HarnessAckRequest: HarnessAckRequest
  HarnessSubagentRequest: HarnessSubagentRequest
  HarnessDelivery: HarnessDelivery
  SelfAnswer: SelfAnswer
  QueueRequest: QueueRequest
  WatchResult: WatchResult
  WatchAnswer: WatchAnswer
  DaemonInfo: DaemonInfo
  ListAttachmentsRequest: ListAttachmentsRequest
  ListAttachmentsQuery: ListAttachmentsQuery
  ListedAttachment: ListedAttachment
  AttachmentList: AttachmentList
  ListAttachmentsAnswer: ListAttachmentsAnswer
  ListRequest: ListRequest
  Recipient: Recipient
  NodeStatus: NodeStatus
  RecipientList: RecipientList
  ListAnswer: ListAnswer
  LabelledToken: LabelledToken
  ListAllTokensAnswer: ListAllTokensAnswer
  RevokeAnyTokenAnswer: RevokeAnyTokenAnswer
  PurgeFilesRequest: PurgeFilesRequest
  PurgedFile: PurgedFile
  PurgedFiles: PurgedFiles
  PurgeTextRequest: PurgeTextRequest
  PurgedText: PurgedText
  CompactAnswer: CompactAnswer
  DaemonFiles: DaemonFiles
  DaemonFilesAnswer: DaemonFilesAnswer
  Health: Health
  Nickname: Nickname
  InvitePeerRequest: InvitePeerRequest
  Invitation: Invitation
  JoinPeerRequest: JoinPeerRequest
  JoinedPeer: JoinedPeer
  RemovePeerRequest: RemovePeerRequest
  RemovedPeer: RemovedPeer
  PeerStatus: PeerStatus
  PeerList: PeerList
  PeerJoin: PeerJoin
  PeerJoinAnswer: PeerJoinAnswer
  PeerAddress: PeerAddress
  PeerRights: PeerRights
  PeerEntry: PeerEntry
  PeerListener: PeerListener
  NodeSettings: NodeSettings
  ReadByIndex: ReadByIndex
  ReadByHash: ReadByHash
  ReadRequest: ReadRequest
  ReadQuery: ReadQuery
  Range: Range
  Reclaim: Reclaim
  Environment: Environment
  SessionHello: SessionHello
  SessionWelcome: SessionWelcome
  ServiceHello: ServiceHello
  ServiceWelcome: ServiceWelcome
  PollRequest: PollRequest
  AckRequest: AckRequest
  ReleaseRequest: ReleaseRequest
  PollTimeout: PollTimeout
  SessionDelivery: SessionDelivery
  ServiceDelivery: ServiceDelivery
  ServiceReplyRequest: ServiceReplyRequest
  ServiceReplySpelling: ServiceReplySpelling
  ServiceReplyAnswer: ServiceReplyAnswer
  ReplyRequest: ReplyRequest
  ReplyBody: ReplyBody
  ReplyRecord: ReplyRecord
  ReplyRecords: ReplyRecords
  ReplyAnswer: ReplyAnswer
  RepliesRequest: RepliesRequest
  RepliesQuery: RepliesQuery
  RepliesAnswer: RepliesAnswer
  RevokeRequest: RevokeRequest
  RevokedAttachment: RevokedAttachment
  PeerRevocation: PeerRevocation
  Revocation: Revocation
  RevokeAnswer: RevokeAnswer
  AttachmentsField: AttachmentsField
  SendRequest: SendRequest
  SendBody: SendBody
  ClaimedSender: ClaimedSender
  SendResult: SendResult
  SendAnswer: SendAnswer
  MessageRequest: MessageRequest
  CheckSendRequest: CheckSendRequest
  SendCheck: SendCheck
  MessageStatus: MessageStatus
  DeliveryStatusRequest: DeliveryStatusRequest
  ReadAt: ReadAt
  DeliveryOutcome: DeliveryOutcome
  AttachmentStatus: AttachmentStatus
  DeliveryStatus: DeliveryStatus
  DeliveryStatusAnswer: DeliveryStatusAnswer
  CreateTokenRequest: CreateTokenRequest
  CreateTokenAnswer: CreateTokenAnswer
  TokenRecord: TokenRecord
  ListTokensAnswer: ListTokensAnswer
  RevokeTokenRequest: RevokeTokenRequest
  UploadRequest: UploadRequest
  UploadStatusAnswer: UploadStatusAnswer
}
export interface McpStartRequest {
  label?: string
}
export interface McpStartAnswer {
  status: 'ok'
  sessionId: string
  address: string
}
export interface InboxRequest {
  wait?: Wait
}
/**
 * The whole file in one frame.
 */
export interface AttachInline {
  name: string
  /**
   * base64
   */
  data: string
  media_type?: string
}
/**
 * A file that the daemon opens itself.
 */
export interface AttachPath {
  name: string
  path: string
  media_type?: string
}
/**
 * The next piece of an upload.
 */
export interface AttachChunk {
  upload: Key
  offset: number
  /**
   * base64, not empty
   */
  data: string
}
/**
 * Turns an upload into a staged file.
 */
export interface AttachFinalise {
  upload: Key
  name: string
  media_type?: string
  sha256?: Sha256
}
export interface AttachAnswer {
  status: 'ok'
  attachment: Ref
}
/**
 * A content-addressed reference to a file.
 */
export interface Ref {
  name: string
  size: number
  media_type: string
  sha256: Sha256
}
export interface AttachChunkAnswer {
  status: 'ok'
  upload: string
  size: number
}
/**
 * The query of POST /v1/attachments, which answers a bare Ref.
 */
export interface AttachQuery {
  name: string
  media_type?: string
  from?: string
  sha256?: Sha256
}
/**
 * The HTTP answer.
 */
export interface AttachmentLimits {
  max_attachment_bytes: number
  max_attachments_per_message: number
  max_body_bytes: number
}
export interface AttachmentLimitsAnswer {
  status: 'ok'
  max_attachment_bytes: number
  max_attachments_per_message: number
  max_body_bytes: number
}
/**
 * The answer to a read that has waited 10 s for the file to arrive. Over HTTP its status is 202.
 */
export interface Pending {
  status: 'pending'
  state: 'pending'
}
export interface ProgressByIndex {
  message_id: string
  index: number
}
export interface ProgressByHash {
  sha256: Sha256
}
/**
 * The HTTP answer. `detail` says why the last attempt to fetch the file failed.
 */
export interface AttachmentProgress {
  attachment: Ref
  arrived: boolean
  received: number
  detail?: string
}
export interface AttachmentProgressAnswer {
  status: 'ok'
  attachment: Ref
  arrived: boolean
  received: number
  detail?: string
}
export interface BackupHeader {
  format: number
  release: string
  created_at: number
  /**
   * The version of each set of tables.
   */
  schemas: {
    [k: string]: number
  }
  /**
   * Where the database was.
   */
  database: string
  /**
   * Whether the settings file says where it is.
   */
  named_by_settings: boolean
  /**
   * Where each file under `outside/` was.
   */
  outside: {
    [k: string]: string
  }
}
/**
 * Who sent an item: an instance (id, label), a service, or an anonymous caller (label alone).
 */
export interface Origin {
  node: string
  id?: string
  label?: string
  service?: string
}
/**
 * A refusal on a socket.
 */
export interface SocketError {
  status: 'error'
  error: ErrorCode
  detail: string
}
/**
 * A refusal over HTTP.
 */
export interface HttpError {
  error: ErrorCode
  detail: string
}
/**
 * Success with nothing to report.
 */
export interface Ok {
  status: 'ok'
}
/**
 * A request that takes no field.
 */
export interface NoFields {}
/**
 * What any request on agent.sock may carry. The rest of the frame is checked against the request of its action.
 */
export interface Frame {
  action: string
  schema_version?: 2
  as_agent?: string | null
  /**
   * From the answer to a hello. Only on agent.sock.
   */
  credential?: string
  [k: string]: unknown
}
/**
 * An Origin as a peer claims it. The receiver replaces node with the name it authenticated.
 */
export interface PeerOrigin {
  node: string
  id?: PeerName
  label?: string
  service?: PeerName
}
/**
 * The body of POST /fed/v2/messages.
 */
export interface PeerMessage {
  v: 2
  id: Ulid
  origin: PeerOrigin
  to: {
    ref: string
  }
  body: string
  thread_id: Ulid
  created_at: number
  attachments?: Refs
}
export interface PeerMessageAnswer {
  sessionId: PeerName
  fromName: string
  bytes: number
  messageId: Ulid
  outcome: 'delivered' | 'queued' | 'pending' | 'accepted' | 'delivery_unknown'
  [k: string]: unknown
}
/**
 * The body of POST /fed/v2/replies.
 */
export interface PeerReply {
  v: 2
  id: Ulid
  in_reply_to: Ulid
  replier: PeerOrigin
  text: string
  created_at: number
  attachments?: Refs
}
export interface PeerReplyAnswer {
  push_outcome:
    'pushed' | 'sender_gone' | 'push_failed' | 'stored' | 'pending' | 'accepted' | 'relayed' | null
  message_id?: string | null
  [k: string]: unknown
}
/**
 * The query of GET /fed/v2/attachments/{item}/{index}. With neither field, the file is streamed.
 */
export interface PeerFileQuery {
  offset?: number
  length?: number
}
/**
 * The headers that our nodes add to a request, in lower case. Other nodes ignore them.
 */
export interface PeerHeaders {
  /**
   * From an outbox: for how many seconds more it would send the item again.
   */
  'x-xmsg-retries-for'?: string
  /**
   * From an outbox: the indexes of the files that were revoked while the item was held.
   */
  'x-xmsg-update-attachments'?: string
  /**
   * With any value: the asker takes a list of sessions of any length.
   */
  'x-xmsg-whole-list'?: string
  [k: string]: unknown
}
/**
 * The answer of GET /fed/v2/attachments/limits.
 */
export interface PeerLimits {
  max_attachment_bytes: number
  max_attachments_per_message: number
  [k: string]: unknown
}
/**
 * Any query is taken, and none changes the answer.
 */
export interface PeerSessionsQuery {
  [k: string]: unknown
}
export interface PeerSession {
  id: PeerName
  kind: 'instance' | 'service'
  status: 'live' | 'parked' | 'closed'
  user: string
  label?: string
  harness?: string
  registered_at?: number
  last_seen?: number
  [k: string]: unknown
}
/**
 * A PeerSession as it is read from a peer. Newer xmsg has one more kind and two more statuses.
 */
export interface ListedPeerSession {
  id: PeerName
  kind: 'instance' | 'service' | 'subagent'
  status: 'live' | 'parked' | 'closed' | 'registered' | 'seen'
  user: string
  label?: string
  harness?: string
  registered_at?: number
  last_seen?: number
  [k: string]: unknown
}
export interface HarnessHello {
  harness: 'opencode' | 'hermes'
  env?: Environment
}
/**
 * Where the harness runs. Accepted, and not used.
 */
export interface Environment {
  kind: string
  ref?: string | null
  [k: string]: unknown
}
export interface HarnessWelcome {
  status: 'ok'
  node: string
}
/**
 * What any frame may carry. The rest is checked against the request of its action.
 */
export interface HarnessFrame {
  request_id: string
  session?: string
  [k: string]: unknown
}
export interface HarnessRegisterRequest {
  reclaim?: Reclaim | null
  env?: Environment
}
export interface Reclaim {
  id: string
  secret: string
}
export interface HarnessRegisterAnswer {
  status: 'ok'
  address: string
  reclaim: string
}
export interface HarnessContinuesRequest {
  from: string
  to: string
}
export interface HarnessContinuesAnswer {
  status: 'ok'
  address: string
}
export interface HarnessPollRequest {
  wait?: Wait
}
export interface HarnessAckRequest {
  message_id: string
}
export interface HarnessSubagentRequest {
  event: 'start' | 'stop' | 'end'
  agent_id: string
  agent_type?: string | null
}
export interface HarnessDelivery {
  action: 'deliver'
  session: string
  address: string
  message_id: Ulid
  from_name: string
  text: string
  envelope: string
  attachments?: Refs
}
/**
 * The answer of GET /v1/self.
 */
export interface SelfAnswer {
  address: string
  label?: string
}
/**
 * The fields of `watch`, and the query of GET /v1/watch and GET /v1/inbox.
 */
export interface QueueRequest {
  wait?: Wait
  /**
   * Ids of messages to pass over: a list, or one string with commas.
   *
   * @maxItems 1000
   */
  skip?: string[] | string
}
/**
 * The answer of GET /v1/watch: what is queued from senders who are not anonymous, oldest first, skipped or not.
 */
export interface WatchResult {
  message_ids: Ulid[]
}
export interface WatchAnswer {
  status: 'ok'
  message_ids: Ulid[]
}
/**
 * The answer of GET /v1/info, and with `status` of `daemon_info`. Later releases may add fields.
 */
export interface DaemonInfo {
  version: string
  node: string
  actions: string[]
  /**
   * Each as METHOD PATH, with parameters as `:name`.
   */
  routes: string[]
  /**
   * Whether a caller on the sockets can be known by its process, without a credential.
   */
  traces_callers: boolean
  /**
   * The files and folders that must never be sent. Not given on TCP, or to a token.
   */
  protected_paths?: string[]
  [k: string]: unknown
}
export interface ListAttachmentsRequest {
  message_id?: string
  /**
   * 100 by default; more than 1,000 is cut to 1,000.
   */
  limit?: number
  cursor?: string
  /**
   * Adds `direction`, `other_party` and `read_at` to each file.
   */
  details?: boolean
  /**
   * Adds `outcome` to each file that the caller sent.
   */
  outcomes?: boolean
}
export interface ListAttachmentsQuery {
  /**
   * 100 by default; more than 1,000 is cut to 1,000.
   */
  limit?: number
  cursor?: string
  /**
   * Adds `direction`, `other_party` and `read_at` to each file.
   */
  details?: boolean
  /**
   * Adds `outcome` to each file that the caller sent.
   */
  outcomes?: boolean
}
export interface ListedAttachment {
  message_id: Ulid
  index: number
  attachment: Ref
  expires_at: number
  outcome?: DeliveryOutcome
  /**
   * Only with `details`, and only for a party.
   */
  direction?: 'sent' | 'received'
  /**
   * With `direction`: the recipient or the sender, as an envelope names one.
   */
  other_party?: string
  read_at?: ReadAt
}
/**
 * The HTTP answer.
 */
export interface AttachmentList {
  attachments: ListedAttachment[]
  cursor?: string
}
export interface ListAttachmentsAnswer {
  status: 'ok'
  attachments: ListedAttachment[]
  cursor?: string
}
export interface ListRequest {
  name?: string
  node?: string
  kind?: 'instance' | 'service'
  status?: 'live' | 'inactive'
  /**
   * Asks for `queued` and `nickname` in the answer.
   */
  details?: boolean
  within?: number
}
export interface Recipient {
  address: string
  kind: 'instance' | 'service'
  harness?: string
  label?: string
  status: 'live' | 'parked' | 'closed'
  node: string
  user: string
  registered_at?: number
  last_seen?: number
  /**
   * Unacknowledged messages. Only with `details`, and only on this node.
   */
  queued?: number
}
export interface NodeStatus {
  node: string
  status: 'ok' | 'unreachable' | 'timeout'
  detail?: string
  /**
   * A peer's name in the peers file. Only with `details`.
   */
  nickname?: string
}
/**
 * The HTTP answer.
 */
export interface RecipientList {
  recipients: Recipient[]
  nodes: NodeStatus[]
}
export interface ListAnswer {
  status: 'ok'
  recipients: Recipient[]
  nodes: NodeStatus[]
}
export interface LabelledToken {
  id: Ulid
  address: string
  label?: string
  created_at: number
  expires_at?: number
  last_used_at?: number
}
export interface ListAllTokensAnswer {
  status: 'ok'
  tokens: LabelledToken[]
}
export interface RevokeAnyTokenAnswer {
  status: 'ok'
  token: LabelledToken
}
/**
 * Either a message's files, or one of them, or a hash.
 */
export interface PurgeFilesRequest {
  message_id?: string
  index?: number
  sha256?: Sha256
  dry_run?: boolean
}
export interface PurgedFile {
  message_id: string
  index: number
  attachment: Ref
  read_at?: number
  peer?: {
    node: string
    direction: 'to' | 'from'
    answer?: PeerRevocation
  }
}
export interface PurgedFiles {
  status: 'ok'
  files: PurgedFile[]
  stagings: Ref[]
  /**
   * Whether the bytes have been overwritten by now.
   */
  overwritten: boolean
}
export interface PurgeTextRequest {
  message_id: string
  dry_run?: boolean
}
/**
 * What the text was.
 */
export interface PurgedText {
  status: 'ok'
  sha256: Sha256
  bytes: number
  /**
   * The other messages that have the same text, and keep it.
   */
  same_text: string[]
  /**
   * The other node that has the text.
   */
  peer?: string
}
export interface CompactAnswer {
  status: 'ok'
  wal_emptied: boolean
}
/**
 * A daemon's database, and the files that its flags name.
 */
export interface DaemonFiles {
  database: string
  fed_cert?: string
  fed_key?: string
  peers_file?: string
}
export interface DaemonFilesAnswer {
  status: 'ok'
  files: DaemonFiles
}
/**
 * The answer of `health`. Later releases may add fields.
 */
export interface Health {
  status?: 'ok'
  /**
   * True when there are no problems.
   */
  ok: boolean
  /**
   * Sentences that say what is wrong, and what to do.
   */
  problems: string[]
  /**
   * Sentences on what needs nothing done yet.
   */
  notes: string[]
  version: string
  node: string
  started_at: number
  files: DaemonFiles
  limits: {
    [k: string]: number
  }
  use: {
    [k: string]: number
  }
  disk: {
    database_bytes: number
    free_bytes: number
    reserve_bytes: number
  }
  /**
   * By error code, since the start.
   */
  refusals: {
    [k: string]: number
  }
  sweeps: {
    done: number
    failed: number
    last_at?: number
    /**
     * Why the last one failed, if it did.
     */
    last_failure?: string
  }
  peers: PeerStatus[]
  /**
   * Queues that are full, or have not moved for an hour.
   */
  stuck: {
    address: string
    label?: string
    queued: number
    since: number
  }[]
  [k: string]: unknown
}
export interface PeerStatus {
  name: string
  node: string
  state: 'up' | 'down'
  last_seen: number | null
  /**
   * The messages and replies that wait for it.
   */
  held: number
  /**
   * When the oldest of them was sent.
   */
  held_since?: number
  allow: PeerRights
  /**
   * Absent for a peer that dials us.
   */
  address?: string
  /**
   * Why it is down, or why its mail waits although it is up.
   */
  detail?: string
  [k: string]: unknown
}
export interface InvitePeerRequest {
  name: Nickname
  allow: PeerRights
  listen?: PeerListener
  address?: PeerAddress
}
export interface PeerListener {
  host: string
  port: number
}
export interface Invitation {
  code: string
  expires_at: number
  [k: string]: unknown
}
export interface JoinPeerRequest {
  code: string
  name: Nickname
  allow: PeerRights
}
export interface JoinedPeer {
  name: string
  node: string
  allow: PeerRights
  /**
   * What this node may do on the other.
   */
  allowed_there: string[]
  [k: string]: unknown
}
export interface RemovePeerRequest {
  name: string
}
export interface RemovedPeer {
  name: string
  node: string
  /**
   * How many messages and replies were given up.
   */
  held: number
  [k: string]: unknown
}
export interface PeerList {
  peers: PeerStatus[]
  [k: string]: unknown
}
/**
 * The body of POST /fed/v2/join.
 */
export interface PeerJoin {
  /**
   * 32 hex digits
   */
  secret: string
}
export interface PeerJoinAnswer {
  /**
   * What the joiner may do on the node that invited it.
   */
  allow: string[]
  [k: string]: unknown
}
export interface PeerEntry {
  address?: PeerAddress
  /**
   * 64 hex digits, as `xmsg-attachments pin` prints them
   */
  pin: string
  allow?: PeerRights
  /**
   * Keeps a link open to the peer, over which it reaches us.
   */
  dial?: boolean
  /**
   * Holds mail while the peer is out of reach.
   */
  outbox?: boolean
}
/**
 * node.json, which pairing keeps beside the node's key.
 */
export interface NodeSettings {
  listen: PeerListener[]
  former_names: string[]
  [k: string]: unknown
}
export interface ReadByIndex {
  message_id: string
  index: number
  offset?: number
  length?: number
}
export interface ReadByHash {
  sha256: Sha256
  offset?: number
  length?: number
}
/**
 * The query of a download.
 */
export interface ReadQuery {
  /**
   * Asks for a Range, as the action gives it.
   */
  format?: 'json'
  offset?: number
  length?: number
}
/**
 * A page. `next` is absent on the last one.
 */
export interface Range {
  status: 'ok'
  attachment: Ref
  offset: number
  length: number
  next?: number
  encoding: 'utf-8' | 'base64'
  data: string
}
export interface SessionHello {
  harness: 'pi'
  sessionId?: string | null
  sessionName?: string | null
  cwd?: string | null
  reclaim?: Reclaim | null
  shared?: boolean
  /**
   * Asks for a credential, with which one process can hold many sessions.
   */
  credential?: boolean
  env?: Environment
}
export interface SessionWelcome {
  status: 'ok'
  sessionId: string
  address: string
  reclaim: string
  /**
   * Only when the hello asked for it. It lasts as long as this connection.
   */
  credential?: string
}
export interface ServiceHello {
  harness: 'svc'
  /**
   * 1 to 32 of A-Za-z0-9_-
   */
  name: string
  cwd?: string | null
  env?: Environment
}
export interface ServiceWelcome {
  status: 'ok'
  address: string
  node: string
  reply_ttl_secs: number
  idempotency_ttl_secs: number
  svc_queue_cap: number
  max_body_bytes: number
  max_attachment_bytes?: number
}
export interface PollRequest {
  sessionId?: string
  /**
   * Ids to pass over, so that a client can take several messages before it acknowledges any.
   *
   * @maxItems 1000
   */
  skip?: string[]
  waitSecs?: Wait
}
export interface AckRequest {
  messageId: string
  sessionId?: string
}
export interface ReleaseRequest {
  sessionId?: string
}
export interface PollTimeout {
  action: 'timeout'
}
export interface SessionDelivery {
  action: 'deliver'
  messageId: Ulid
  fromName: string
  text: string
  envelope: string
  attachments?: Refs
}
export interface ServiceDelivery {
  action: 'deliver'
  messageId: Ulid
  fromName: string
  text: string
  envelope: string
  attachments?: Refs
  origin: Origin
  inReplyTo: Ulid | null
}
export interface ServiceReplyRequest {
  messageId: string
  text: string
  attachments?: Refs
  idempotencyKey?: Key
}
/**
 * The fields of a ServiceReplyRequest that a ReplyRequest spells otherwise.
 */
export interface ServiceReplySpelling {
  messageId: string
  idempotencyKey?: Key
  [k: string]: unknown
}
export interface ServiceReplyAnswer {
  status: 'ok'
  messageId: Ulid | null
}
export interface ReplyRequest {
  message_id: string
  text: string
  attachments?: Refs
  idempotency_key?: Key
}
/**
 * The body of POST /v1/messages/{id}/replies.
 */
export interface ReplyBody {
  text: string
  attachments?: Refs
  idempotency_key?: Key
}
/**
 * `messageId` is the message answered; `pushedMessageId` is the reply’s own id.
 */
export interface ReplyRecord {
  seq: number
  messageId: Ulid
  createdAt: number
  replierSessionId: string
  text: string
  pushOutcome: 'pushed' | 'sender_gone' | 'push_failed' | 'stored' | 'pending' | null
  pushedMessageId: Ulid | null
  attachments?: Refs
}
export interface ReplyAnswer {
  status: 'ok'
  reply: ReplyRecord
}
export interface RepliesRequest {
  message_id: string
  wait?: Wait
  after?: number
}
export interface RepliesQuery {
  wait?: Wait
  after?: number
}
export interface RepliesAnswer {
  status: 'ok'
  replies: ReplyRecords
}
/**
 * Without `index`, all of the message’s files.
 */
export interface RevokeRequest {
  message_id: string
  index?: number
}
export interface RevokedAttachment {
  index: number
  attachment: Ref
  read_at?: ReadAt
  /**
   * Whether a live message that the caller sent or received still carries the same bytes.
   */
  still_carried: boolean
}
/**
 * The HTTP answer.
 */
export interface Revocation {
  attachments: RevokedAttachment[]
  peer?: PeerRevocation
}
export interface RevokeAnswer {
  status: 'ok'
  attachments: RevokedAttachment[]
  peer?: PeerRevocation
}
/**
 * The field that the plugin adds to send and reply.
 */
export interface AttachmentsField {
  attachments: Refs
}
export interface SendRequest {
  to: string
  text: string
  attachments?: Refs
  idempotency_key?: Key
}
/**
 * The body of POST /v1/messages.
 */
export interface SendBody {
  to: string
  from?: string
  text: string
  attachments?: Refs
  idempotency_key?: Key
}
/**
 * What a SendBody has beyond a SendRequest: the name that an anonymous caller gives itself.
 */
export interface ClaimedSender {
  from?: string
  [k: string]: unknown
}
export interface SendResult {
  message_id: Ulid
  address: string
  outcome: 'delivered' | 'queued' | 'pending'
}
export interface SendAnswer {
  status: 'ok'
  message_id: Ulid
  address: string
  outcome: 'delivered' | 'queued' | 'pending'
}
/**
 * A request that names one message, and nothing else.
 */
export interface MessageRequest {
  message_id: string
}
/**
 * For `check_send`: `to` as in a send, or the `message_id` that a reply would answer.
 */
export interface CheckSendRequest {
  to?: string
  message_id?: string
  /**
   * Whether files would go too.
   */
  attachments?: boolean
}
/**
 * The limits are those of the recipient's node, and are given only if it is a peer that tells them.
 */
export interface SendCheck {
  address: string
  /**
   * Why the peer would refuse any file.
   */
  files_refused?: string
  max_attachment_bytes?: number
  max_attachments_per_message?: number
  [k: string]: unknown
}
/**
 * The answer of GET /v1/messages/{id}.
 */
export interface MessageStatus {
  id: Ulid
  createdAt: number
  sessionId: string
  fromName: string
  bytes: number
  outcome: string
  threadId: string
  replies: ReplyRecord[]
  [k: string]: unknown
}
export interface DeliveryStatusRequest {
  message_id: string
  /**
   * Asks for `peer` in the answer.
   */
  details?: boolean
}
export interface AttachmentStatus {
  index: number
  attachment: Ref
  read_at?: ReadAt
  revoked_at?: number
  peer?: PeerRevocation
}
/**
 * The HTTP answer.
 */
export interface DeliveryStatus {
  outcome: DeliveryOutcome
  attachments: AttachmentStatus[]
}
export interface DeliveryStatusAnswer {
  status: 'ok'
  outcome: DeliveryOutcome
  attachments: AttachmentStatus[]
}
export interface CreateTokenRequest {
  /**
   * Seconds for which the token lasts. Without it, until it is revoked or its address released.
   */
  ttl?: number
}
export interface CreateTokenAnswer {
  status: 'ok'
  id: Ulid
  /**
   * a secret that begins xmsg_
   */
  token: string
  address: string
  expires_at?: number
}
export interface TokenRecord {
  id: Ulid
  address: string
  created_at: number
  expires_at?: number
  last_used_at?: number
}
export interface ListTokensAnswer {
  status: 'ok'
  tokens: TokenRecord[]
}
export interface RevokeTokenRequest {
  id: string
}
export interface UploadRequest {
  upload: Key
}
export interface UploadStatusAnswer {
  status: 'ok'
  size: number
}
