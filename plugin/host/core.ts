import type { Logger } from '../contract.js'
import type { DaemonFiles } from '../wire/types.js'
import type { Activity } from './activity.js'
import type { Writer } from './database/writer.js'
import type { OwnerCheck } from './identity/owner.js'
import type { Load } from './load/index.js'
import type { HostSettings } from './options.js'
import type { History } from './store/history.js'
import type { InvitationTable } from './store/invitations.js'
import type { ItemTable } from './store/items.js'
import type { KeyTable } from './store/keys.js'
import type { OutboxTable } from './store/outbox.js'
import type { KnownPeerTable } from './store/peers.js'
import type { SessionTable } from './store/sessions.js'
import type { TokenTable } from './store/tokens.js'
import type { UsageTable } from './store/usage.js'

/** What every part of the host stands on. */
export interface Core {
  /** This node's name, and its user's. Its first pairing changes both. */
  readonly node: string
  readonly user: string
  settings: HostSettings
  now: () => number
  log: Logger
  /** For lines that any caller can cause at will. */
  refusalLog: Logger
  activity: Activity
  load: Load
  writer: Writer
  sessions: SessionTable
  items: ItemTable
  keys: KeyTable
  tokens: TokenTable
  usage: UsageTable
  history: History
  outbox: OutboxTable
  knownPeers: KnownPeerTable
  invitations: InvitationTable
  /** Its database, and the files that its flags name. */
  files: DaemonFiles
  checkOwner: OwnerCheck
  /** The daemon's own files and folders, which must never be sent. */
  protectedPaths: readonly string[]
  /** Aborts when the daemon begins to stop. */
  stopping: AbortSignal
}
