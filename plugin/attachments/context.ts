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
}

/** What every part of the mounted plugin uses. */
export interface Context extends Storage {
  readTimes: ReadTimes
  downloads: RunningDownloads
  fetcher: Fetcher
}
