// Prometheus's /metrics, on a listener of its own. Nothing here names an agent, a peer or a message.
import { createServer, type Server } from 'node:http'
import { messageOf } from '../utilities/thrown.js'
import { HTTP_STATUS } from '../wire/errors.js'
import type { ErrorCode } from '../wire/types.js'
import { figuresOf } from './operations/health.js'
import type { HostParts } from './parts.js'

const MAX_SCRAPERS = 16
const TIMEOUT_MS = 10_000
const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8'

/** The daemon's own counts in Prometheus's text format. Every name and label is a constant, so none needs escaping. */
function metricsOf(parts: HostParts): string {
  const { activity, outbox, now } = parts.core
  const lines: string[] = []
  const begin = (type: string, name: string, help: string): void =>
    void lines.push(`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`)
  const single = (type: string) => (name: string, help: string, value: number) => {
    begin(type, name, help)
    lines.push(`${name} ${value}`)
  }
  const [gauge, counter] = [single('gauge'), single('counter')]

  const { problems, ...figures } = figuresOf(parts)
  for (const [part, prefix] of [
    ['use', ''],
    ['limits', ''],
    ['disk', 'disk_'],
  ] as const) {
    for (const [name, value] of Object.entries<number>(figures[part]))
      gauge(`xmsg_${prefix}${name}`, `${part}.${name} of xmsg-attachments health.`, value)
  }
  const isFull = problems.length > 0 || parts.core.writer.room.isFull
  gauge(
    'xmsg_storage_faulty',
    '1 while the disk or the store is full, or a plugin has another problem.',
    Number(isFull),
  )
  const peers = parts.network.table.all
  const heldSince = Math.min(now(), ...peers.map(({ name }) => outbox.mailFor(name).held_since ?? Infinity))
  gauge('xmsg_peers', 'Peers of this node.', peers.length)
  gauge('xmsg_oldest_held_seconds', 'How long the oldest mail for a peer has been held.', now() - heldSince)
  gauge('xmsg_last_sweep_timestamp_seconds', 'When the last sweep ended.', activity.sweeps.last_at ?? 0)

  counter('xmsg_sent_total', 'Messages and replies stored.', activity.items)
  begin('counter', 'xmsg_refusals_total', 'Requests refused, by error code.')
  for (const code of Object.keys(HTTP_STATUS) as ErrorCode[])
    lines.push(`xmsg_refusals_total{code="${code}"} ${activity.refusals[code] ?? 0}`)
  begin('counter', 'xmsg_sweeps_total', 'Sweeps, by their result.')
  for (const result of ['done', 'failed'] as const)
    lines.push(`xmsg_sweeps_total{result="${result}"} ${activity.sweeps[result]}`)

  const { user, system } = process.cpuUsage()
  counter('process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6)
  gauge('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss())
  gauge('process_start_time_seconds', 'When the daemon started.', activity.startedAt)
  return `${lines.join('\n')}\n`
}

export function metricsServer(parts: HostParts): Server {
  const server = createServer(
    { requestTimeout: TIMEOUT_MS, headersTimeout: TIMEOUT_MS },
    ({ method, url }, response) => {
      if (url?.split('?')[0] !== '/metrics' || (method !== 'GET' && method !== 'HEAD'))
        return void response.writeHead(404).end('Only GET /metrics is served here.\n')
      try {
        const text = metricsOf(parts)
        response.writeHead(200, { 'content-type': CONTENT_TYPE }).end(text)
      } catch (error) {
        parts.core.refusalLog.warn({ cause: messageOf(error) }, 'could not gather the metrics')
        response.writeHead(500).end()
      }
    },
  )
  server.maxConnections = MAX_SCRAPERS
  // A scraper that sends requests and reads no answers must not make them pile up.
  server.maxRequestsPerSocket = 1
  return server.setTimeout(TIMEOUT_MS)
}
