import type { Host } from '../contract.js'
import type { PluginSettings } from './options.js'
import type { Collector } from './removing/collector.js'
import type { Store } from './store/index.js'

/** What it takes to store bytes. */
export interface Storage {
  host: Host
  settings: PluginSettings
  store: Store
  collector: Collector
  /** The last upload that the store had no room for: when that was, and how many more bytes it needed. */
  shortage: { at: number; bytes: number }
}
