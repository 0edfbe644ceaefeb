import type { Host } from '../contract.js'
import type { Collector } from './removing/collector.js'
import type { PluginSettings } from './options.js'
import type { ReadTimes } from './reading/read-times.js'
import type { Fetcher } from './remote/fetcher.js'
import type { RunningDownloads } from './reading/running-downloads.js'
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

/** What every part of the mounted plugin uses. */
export interface Context extends Storage {
  readTimes: ReadTimes
  downloads: RunningDownloads
  fetcher: Fetcher
}
