import type { PluginHealth, Route } from '../contract.js'
import type { Call } from './call.js'
import type { Core } from './core.js'
import type { Directory } from './directory.js'
import type { Credentials } from './identity/credentials.js'
import type { ProcessRegistry } from './identity/processes.js'
import type { Tokens } from './identity/tokens.js'
import type { ItemFields } from './messaging/item-fields.js'
import type { Mailbox } from './messaging/mailbox.js'
import type { Messenger } from './messaging/messenger.js'
import type { MessageStore } from './messaging/message-store.js'
import type { Waiters } from './messaging/waiters.js'
import type { PeerNetwork } from './peers/network.js'

/** The host's parts, as its transports use them. */
export interface HostParts {
  core: Core
  processes: ProcessRegistry
  credentials: Credentials
  tokens: Tokens
  directory: Directory
  waiters: Waiters
  fields: ItemFields
  messages: MessageStore
  messenger: Messenger
  network: PeerNetwork
  services: ReadonlyMap<string, string>
  operations: readonly Operation[]
  /** The operations that frames can name, by action. */
  actions: ReadonlyMap<string, Operation>
  plugins: { routes: Route[]; helloFields: Record<string, unknown>; health: (() => PluginHealth)[] }
  openMailbox(options: { repeats: boolean }): Mailbox
}

/** How an operation is reached over HTTP. */
export interface OperationRoute {
  method: 'GET' | 'POST'
  /** Each `:name` becomes a field. The other fields come from the query, or with `hasBody` from a JSON body. */
  path: string
  hasBody?: boolean
  /** Whether an anonymous caller may use the route, naming itself with `from` in the body. */
  takesFrom?: boolean
  /** 200 by default. */
  status?: number
  /** The route gives only this member of the operation's answer. */
  bare?: string
}

/** One thing that a caller can ask of the daemon. */
export interface Operation {
  /** Its name in a frame. Absent for an operation that is only a route. */
  action?: string
  route?: OperationRoute
  /** Gives the answer without `status`, or throws an XmsgError. Over HTTP, no answer is a 204. */
  run(parts: HostParts, call: Call): object | Promise<object | undefined>
}
