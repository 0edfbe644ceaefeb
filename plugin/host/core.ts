import type { Logger } from '../contract.js'
import type { Writer } from './database/writer.js'
import type { Settings } from './options.js'
import type { ItemTable } from './store/items.js'
import type { KeyTable } from './store/keys.js'
import type { SessionTable } from './store/sessions.js'

/** What every part of the host stands on. */
export interface Core {
  /** This node's name, and its user's. */
  node: string
  user: string
  settings: Settings
  now: () => number
  log: Logger
  writer: Writer
  sessions: SessionTable
  items: ItemTable
  keys: KeyTable
  /** Aborts when the daemon begins to stop. */
  stopping: AbortSignal
}
