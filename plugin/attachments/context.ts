import type { ReadTimes } from './reading/read-times.js'
import type { Fetcher } from './remote/fetcher.js'
import type { RunningDownloads } from './reading/running-downloads.js'
import type { Storage } from './storage.js'

/** What every part of the mounted plugin uses. */
export interface Context extends Storage {
  readTimes: ReadTimes
  downloads: RunningDownloads
  fetcher: Fetcher
}
