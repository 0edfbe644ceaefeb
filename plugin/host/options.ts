import type { Limits, Logger, Plugin } from '../contract.js'
import type { SocketPaths } from '../platform/locations.js'

export interface ListenAddress {
  host: string
  /** 0 picks a free port. */
  port: number
}

export interface HostSettings extends Limits {
  svcQueueCap: number
  /** What one sender's messages and replies may take, apart from their files. */
  maxTextBytes: number
  gcIntervalSeconds: number
  /** How long a transfer, an unfinished frame or an unread answer may make no progress. */
  stallTimeoutSeconds: number
}

export interface FederationOptions {
  certFile: string
  keyFile: string
  peersFile?: string
  listen?: ListenAddress
}

export interface HostOptions extends Partial<HostSettings> {
  plugins?: Plugin[]
  dbPath?: string
  /** Where the owner's secret is kept. By default, the database's folder. */
  stateDir?: string
  sockets?: Partial<SocketPaths>
  /** Serves the HTTP routes on TCP too. */
  listen?: ListenAddress
  /** Serves Prometheus's /metrics there. */
  metricsListen?: ListenAddress
  /** Whether TCP takes callers without a token. True by default. */
  anonymous?: boolean
  /** For each service name, the executable that may register under it. */
  services?: Record<string, string>
  federation?: FederationOptions
  /** Epoch seconds. */
  clock?: () => number
  /** By default, pino on stderr. */
  log?: Logger
}

export const DEFAULTS: Readonly<HostSettings> = {
  maxBodyBytes: 65_536,
  replyTtlSeconds: 604_800,
  idempotencyTtlSeconds: 86_400,
  svcQueueCap: 100,
  maxTextBytes: 256 * 2 ** 20,
  gcIntervalSeconds: 60,
  stallTimeoutSeconds: 60,
}

/** Timers overflow past 24 days, and a frame has to fit in one string. */
export const CEILINGS = {
  maxBodyBytes: 64 * 2 ** 20,
  gcIntervalSeconds: 24 * 86_400,
  stallTimeoutSeconds: 24 * 86_400,
} as const
