import { setFlagsFromString } from 'node:v8'
import type { Command } from 'commander'
import type { Quotas } from '../../attachments/options.js'
import type { Logger } from '../../contract.js'
import type { FederationOptions, ListenAddress } from '../../host/options.js'
import type { HostOptions, RunningHost } from '../../host/index.js'
import { formatAddress } from '../../host/peers/addresses.js'
import { defaultDbPath, defaultStateDir, namesSockets } from '../../platform/locations.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { flag, serveFlags } from '../daemon/flags.js'
import { seconds } from '../values.js'

interface Flags extends Partial<Quotas> {
  agentSock?: string
  registerSock?: string
  httpSock?: string
  listen?: ListenAddress
  metricsListen?: ListenAddress
  anonymous: boolean
  dbPath?: string
  maxBody?: number
  replyTtl?: number
  idempotencyTtl?: number
  gcInterval?: number
  stallTimeout?: number
  svcExe?: Record<string, string>
  svcQueueCap?: number
  maxTextBytes?: number
  attachPathRoot?: string[]
  attachPath: boolean
  attachments: boolean
  fedCert?: string
  fedKey?: string
  peersFile?: string
  fedListen?: ListenAddress
  logLevel: string
  onDemand?: boolean
  idleTimeout: number
}

/** Commander takes a switch's variable as set whatever its value, which would make `=0` mean yes. */
function isOn(command: Command, name: 'anonymous' | 'attachPath' | 'attachments', variable: string): boolean {
  if (command.getOptionValueSource(name) !== 'env') return command.getOptionValue(name) as boolean
  const value = process.env[variable] ?? ''
  if (!/^(1|true|yes|0|false|no|)$/i.test(value)) command.error(`error: ${variable} must be 1 or 0`)
  return !/^(1|true|yes)$/i.test(value)
}

function federationOf(
  { fedCert, fedKey, peersFile, fedListen }: Flags,
  command: Command,
): FederationOptions | undefined {
  if (fedCert && fedKey)
    return { certFile: fedCert, keyFile: fedKey, peersFile: peersFile || undefined, listen: fedListen }
  if (fedCert || fedKey || peersFile || fedListen)
    command.error('error: peers need both --fed-cert and --fed-key')
  return undefined
}

/** Starts the host, in place of a daemon that was started on demand if need be, and lets clients find it. */
async function start(flags: Flags, options: HostOptions & { log: Logger }): Promise<RunningHost> {
  const [{ startHost }, { offerToGiveWay, stopWhenIdle, takeOver }, { recordSockets }] = await Promise.all([
    import('../../host/index.js'),
    import('../daemon/on-demand.js'),
    import('../../platform/find-daemon.js'),
  ])
  const { log, dbPath = defaultDbPath() } = options
  const warn = (message: string) => (error: unknown) => log.warn({ cause: messageOf(error) }, message)
  const host = await (flags.onDemand ? startHost(options) : takeOver(dbPath, () => startHost(options)))
  if (flags.onDemand) {
    void stopWhenIdle(host, flags.idleTimeout, log)
    await offerToGiveWay(host, dbPath, log).catch(warn('`serve` will not be able to take over'))
  }
  if (!namesSockets(options.sockets))
    await recordSockets(host.sockets).catch(warn('clients without XDG_RUNTIME_DIR may not find this daemon'))
  return host
}

async function serve(flags: Flags, command: Command): Promise<void> {
  // The daemon's heap is so small that the buffers of a transfer would set off a full collection every 30 MiB or so.
  setFlagsFromString('--heap-growing-percent=400')
  // Loading runs once. Optimising it, and growing the young heap for it, would keep 10 MiB for the daemon's whole life.
  setFlagsFromString('--no-opt --semi-space-growth-factor=1')
  // A terminal that closes sends SIGHUP too, at any time, and that must not end the daemon.
  let onHangUp = (): unknown => undefined
  process.on('SIGHUP', () => onHangUp())
  const stopRequested = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve))
  const [{ createLog }, { attachments }] = await Promise.all([
    import('../../host/log.js'),
    import('../../index.js'),
  ])
  const attachPath = isOn(command, 'attachPath', 'XMSG_NO_ATTACH_PATH')
  const plugin = attachments({ ...flags, attachPath, attachPathRoots: flags.attachPathRoot })
  const host = await start(flags, {
    plugins: isOn(command, 'attachments', 'XMSG_NO_ATTACHMENTS') ? [plugin] : [],
    dbPath: flags.dbPath || undefined,
    stateDir: defaultStateDir(),
    sockets: { agent: flags.agentSock, register: flags.registerSock, http: flags.httpSock },
    listen: flags.listen,
    metricsListen: flags.metricsListen,
    anonymous: isOn(command, 'anonymous', 'XMSG_NO_ANONYMOUS'),
    maxBodyBytes: flags.maxBody,
    replyTtlSeconds: flags.replyTtl,
    idempotencyTtlSeconds: flags.idempotencyTtl,
    gcIntervalSeconds: flags.gcInterval,
    stallTimeoutSeconds: flags.stallTimeout,
    svcQueueCap: flags.svcQueueCap,
    maxTextBytes: flags.maxTextBytes,
    services: flags.svcExe,
    federation: federationOf(flags, command),
    log: createLog(flags.logLevel),
  }).catch((error: unknown) => {
    if (error instanceof XmsgError && error.code === 'bad_request') command.error(`error: ${error.detail}`)
    throw error
  })

  setFlagsFromString('--opt --semi-space-growth-factor=2')

  onHangUp = () => host.reloadPeers()

  // One write, with the HTTP socket last: whoever has read that line has them all.
  const lines = [
    host.listen && `XMSG_LISTEN=${formatAddress(host.listen)}`,
    host.peerListen && `XMSG_FED_LISTEN=${formatAddress(host.peerListen)}`,
    host.metricsListen && `XMSG_METRICS_LISTEN=${formatAddress(host.metricsListen)}`,
    `XMSG_AGENT_SOCK=${host.sockets.agent}`,
    `XMSG_REGISTER_SOCK=${host.sockets.register}`,
    `XMSG_HTTP_SOCK=${host.sockets.http}`,
  ]
  console.log(lines.filter(Boolean).join('\n'))

  void stopRequested.then(() => host.stop())
  const failure = await host.stopped
  if (failure) throw failure
}

export function define(program: Command): void {
  const command = program.command('serve').description('run the daemon').action(serve)
  for (const option of serveFlags()) command.addOption(option)
  command
    .option('--on-demand', 'end when idle, and give way to another `serve`, as `mcp --start-daemon` asks')
    .addOption(
      flag('--idle-timeout <time>', 'with --on-demand, how long to stay unused', seconds(0.01)).default(
        600,
        '10m',
      ),
    )
}
