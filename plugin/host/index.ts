export type { FederationOptions, HostOptions, ListenAddress } from './options.js'
export { type RunningHost, startHost } from './start.js'
