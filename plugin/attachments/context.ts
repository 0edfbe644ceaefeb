import type { Host } from '../contract.js'
import type { Collector } from './collector.js'
import type { PluginSettings } from './options.js'
import type { ReadTimes } from './read-times.js'
import type { RunningDownloads } from './running-downloads.js'
import type { Store } from './store/index.js'

/** What every part of the mounted plugin uses. */
export interface Context {
  host: Host
  settings: PluginSettings
  store: Store
  collector: Collector
  readTimes: ReadTimes
  downloads: RunningDownloads
}
