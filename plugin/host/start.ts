import { setMaxListeners } from 'node:events'
import { dirname, join, resolve } from 'node:path'
import { settle } from '../argument-checks.js'
import { CONTRACT_VERSION, type Plugin, type Registration } from '../contract.js'
import { messageOf } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import {
  defaultDbPath,
  defaultStateDir,
  IDENTITIES_FOLDER,
  ownerSecretPath,
  SESSIONS_FOLDER,
  type SocketPaths,
  socketPaths,
} from '../platform/locations.js'
import { loadMigrations } from '../sql/migrations.js'
import type { DaemonFiles } from '../wire/types.js'
import { statements } from '../sql/statements.js'
import { withRateLimit } from './activity-log.js'
import { Activity } from './activity.js'
import { assemble } from './assemble.js'
import type { Core } from './core.js'
import { refuseHalfRestored } from './database/half-restored.js'
import { openDatabase } from './database/open.js'
import { Writer } from './database/writer.js'
import { openOwnerCheck } from './identity/owner.js'
import { lend } from './lending.js'
import { Listeners } from './listeners.js'
import { createLoad } from './load/index.js'
import { createLog } from './log.js'
import {
  CEILINGS,
  DEFAULTS,
  type FederationOptions,
  type HostOptions,
  type ListenAddress,
} from './options.js'
import { lendPeers } from './peers/network.js'
import { loadFederation, nodeFilesOf, OwnNode } from './peers/own-node.js'
import { PeerTable } from './peers/table.js'
import { checkSocketPath } from './sockets/socket-files.js'
import { History } from './store/history.js'
import { InvitationTable } from './store/invitations.js'
import { ItemTable } from './store/items.js'
import { KeyTable } from './store/keys.js'
import { OutboxTable } from './store/outbox.js'
import { KnownPeerTable } from './store/peers.js'
import { SessionTable } from './store/sessions.js'
import { TokenTable } from './store/tokens.js'
import { UsageTable } from './store/usage.js'
import { Sweeper } from './sweeper.js'

export interface RunningHost {
  node: string
  sockets: SocketPaths
  /** Where it listens on TCP, for callers, peers and Prometheus. */
  listen?: ListenAddress
  peerListen?: ListenAddress
  metricsListen?: ListenAddress
  /** Runs a sweep now, as the purge timer does. */
  sweep(): Promise<void>
  /** Reads the peers file again. A bad one is logged and changes nothing, and the answer is then false. */
  reloadPeers(): boolean
  /** How long it has had no connection, and no held mail or busy plugin when asked. 0 while it has any. */
  idleSeconds(): number
  /** Drains for up to 5 s, checkpoints the WAL and closes the database. */
  stop(): Promise<void>
  /** Resolves once the host has stopped: with the cause, if it stopped itself after a failed sync or a lost socket. */
  stopped: Promise<XmsgError | undefined>
}

function checkContract({ name, contract }: Plugin): void {
  if (contract === CONTRACT_VERSION) return
  throw new XmsgError(
    'bad_request',
    `the plugin ${name} needs contract ${contract}; this host offers ${CONTRACT_VERSION}`,
  )
}

function protectedPathsOf(dbPath: string, keyFile: string | undefined): string[] {
  const { folder, key } = nodeFilesOf(dbPath)
  return [
    ...['', '-wal', '-shm'].map((suffix) => dbPath + suffix),
    folder,
    key,
    ...[IDENTITIES_FOLDER, SESSIONS_FOLDER].map((folder) => join(defaultStateDir(), folder)),
    ...(keyFile === undefined ? [] : [resolve(keyFile)]),
  ]
}

function filesOf(database: string, federation: FederationOptions | undefined): DaemonFiles {
  const [fed_cert, fed_key, peers_file] = [
    federation?.certFile,
    federation?.keyFile,
    federation?.peersFile,
  ].map((path) => path && resolve(path))
  return { database, fed_cert, fed_key, peers_file }
}

/** Starts the daemon, and resolves once it listens. A wrong option is `bad_request`. */
export async function startHost(options: HostOptions = {}): Promise<RunningHost> {
  const { plugins = [], anonymous = true, log = createLog('info'), clock = () => Date.now() / 1000 } = options
  const settings = settle(DEFAULTS, options, CEILINGS)
  const givenKey = options.federation && loadFederation(options.federation)
  const given = socketPaths(options.sockets)
  const sockets = {
    agent: resolve(given.agent),
    register: resolve(given.register),
    http: resolve(given.http),
  }
  plugins.forEach(checkContract)
  for (const path of [sockets.agent, sockets.register, sockets.http]) await checkSocketPath(path)

  // Whatever is opened says here how it closes; the last opened closes first.
  const closers: (() => unknown)[] = []
  const stopping = new AbortController()
  setMaxListeners(0, stopping.signal)
  let failure: XmsgError | undefined
  const stopped = new Promise((begin) => stopping.signal.addEventListener('abort', begin)).then(async () => {
    for (const close of closers.reverse()) {
      try {
        await close()
      } catch (error) {
        log.error({ cause: messageOf(error) }, 'a part of the daemon failed as it closed')
      }
    }
    return failure
  })
  const stop = async (): Promise<void> => {
    stopping.abort()
    await stopped
  }
  const fail = (error: XmsgError): void => {
    log.error({}, error.detail)
    failure ??= error
    stopping.abort()
  }

  try {
    const migrations = [loadMigrations('host'), ...plugins.map((plugin) => plugin.migrations)]
    const dbPath = options.dbPath ?? defaultDbPath()
    const stateDir = resolve(options.stateDir ?? dirname(dbPath))
    const secretPath = ownerSecretPath(stateDir)
    refuseHalfRestored([stateDir, dirname(dbPath)])
    const database = await openDatabase(dbPath, migrations)
    closers.push(() => database.close())
    for (const migrated of database.migrated) log.info(migrated, 'migrated the database')
    const writer = await Writer.open(database, log, fail)
    closers.push(() => writer.close())

    const sql = statements(database.db)
    const own = new OwnNode(database.path, { key: givenKey, peersFile: options.federation?.peersFile })
    const now = (): number => Math.floor(clock())
    const refusalLog = withRateLimit(log)
    const core: Core = {
      get node() {
        return own.name
      },
      get user() {
        return own.user
      },
      settings,
      now,
      log,
      refusalLog,
      activity: new Activity(now, () => writer.room.freeBytes),
      load: createLoad(settings.maxBodyBytes, refusalLog),
      writer,
      sessions: new SessionTable(sql),
      items: new ItemTable(sql),
      keys: new KeyTable(sql),
      tokens: new TokenTable(sql),
      usage: new UsageTable(sql),
      history: new History(sql),
      outbox: new OutboxTable(sql),
      knownPeers: new KnownPeerTable(sql),
      invitations: new InvitationTable(sql),
      files: filesOf(database.path, options.federation),
      checkOwner: await openOwnerCheck(secretPath, log),
      protectedPaths: [...protectedPathsOf(database.path, options.federation?.keyFile), secretPath],
      stopping: stopping.signal,
    }

    const registrations: Registration[] = []
    const peers = new PeerTable(core, own)
    const peersChanged = (): void => registrations.forEach((registration) => registration.peersChanged?.())
    peers.on('changed', peersChanged).on('linked', peersChanged)
    const lentPeers = lendPeers(peers, () => parts.network)
    for (const plugin of plugins) {
      const registration = plugin.mount(lend(core, database, lentPeers))
      registrations.push(registration)
      closers.push(() => registration.close?.())
    }
    const parts = assemble(core, registrations, peers, options.services ?? {})
    const sweeper = new Sweeper(parts, registrations)
    const listeners = new Listeners(parts, fail)
    closers.push(
      () => parts.network.close(),
      () => parts.tokens.close(),
      () => Promise.all([sweeper.stop(), listeners.close()]),
    )

    const listen = options.listen && (await listeners.openTcp(options.listen, { anonymous }))
    const metricsListen = options.metricsListen && (await listeners.openMetrics(options.metricsListen))
    await parts.network.start(listeners, options.federation?.listen)
    await listeners.openSockets(sockets)
    sweeper.start()
    log.info({ node: core.node, database: database.path }, 'listening')
    let lastBusy = -Infinity
    const idleSeconds = (): number => {
      if (parts.network.holdsMail || registrations.some((registration) => registration.busy?.()))
        lastBusy = performance.now()
      return Math.min(listeners.idleSeconds, Math.floor(performance.now() - lastBusy) / 1000)
    }
    return {
      get node() {
        return core.node
      },
      sockets,
      listen,
      metricsListen,
      get peerListen() {
        return parts.network.listeners.addresses[0]
      },
      sweep: () => sweeper.sweep(),
      reloadPeers: () => peers.reload(),
      idleSeconds,
      stop,
      stopped,
    }
  } catch (error) {
    await stop()
    throw error
  }
}
