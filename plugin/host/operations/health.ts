// The owner's `health`: how the daemon is, and what to do about it. It reads running totals, and no table whole.
import type { Findings } from '../../contract.js'
import type { Health, PeerStatus } from '../../wire/types.js'
import type { Core } from '../core.js'
import { sizeOnDisk } from '../database/read-only.js'
import { MAX_CONNECTIONS, MAX_LIVE_SESSIONS, MAX_QUEUED_PER_SESSION } from '../limits.js'
import { chargeOf } from '../messaging/text-quota.js'
import type { HostParts } from '../parts.js'
import { formatAddress } from '../peers/addresses.js'
import { version } from './info.js'
import type { Call } from '../call.js'

/** Mail that has waited this long is stuck, and a refusal that is older is forgotten. */
const HOUR = 3600
const NEARLY_FULL = 0.9
/** After a refusal, the disk counts as full until it has gained this much. */
const RELIEF_BYTES = 8 * 2 ** 20
const MAX_STUCK_LISTED = 20

type Figures = Pick<Health, 'limits' | 'use' | 'disk'>

function minutesSince(time: number, now: number): string {
  return `${Math.floor((now - time) / 60)} min`
}

/** The host's figures and the plugins'. None names an agent. */
export function figuresOf({ core, directory, network, plugins }: HostParts): Figures & Findings {
  const { settings, usage, outbox, writer, files, load } = core
  const accounts = usage.all()
  const reports = plugins.health.map((health) => health())
  const total = (values: number[]): number => values.reduce((sum, value) => sum + value, 0)
  const merged = (part: 'limits' | 'use'): Record<string, number> =>
    Object.fromEntries(reports.flatMap((report) => Object.entries(report[part])))
  return {
    limits: {
      max_body_bytes: settings.maxBodyBytes,
      max_text_bytes: settings.maxTextBytes,
      max_live_sessions: MAX_LIVE_SESSIONS,
      reply_ttl_seconds: settings.replyTtlSeconds,
      ...merged('limits'),
    },
    use: {
      messages: total(accounts.map(({ items }) => items)),
      text_bytes: total(accounts.map(chargeOf)),
      largest_sender_text_bytes: accounts.reduce((most, account) => Math.max(most, chargeOf(account)), 0),
      queued_messages: usage.queued(),
      held_messages: total(network.table.all.map(({ name }) => outbox.mailFor(name).held)),
      live_sessions: directory.liveCount,
      local_connections: load.gate.count('local'),
      tcp_connections: load.gate.count('tcp'),
      peer_connections: load.gate.count('peers'),
      ...merged('use'),
    },
    disk: {
      database_bytes: sizeOnDisk(files.database),
      free_bytes: writer.room.freeBytes,
      reserve_bytes: writer.room.heldBytes,
    },
    problems: reports.flatMap(({ problems }) => problems),
    notes: reports.flatMap(({ notes }) => notes),
  }
}

function diskProblems({ writer: { room }, activity, files, now }: Core): string[] {
  const { diskRefusal: refused } = activity
  room.refill()
  const isStillShort =
    refused && now() - refused.at < HOUR && room.freeBytes < refused.freeBytes + RELIEF_BYTES
  if (!room.isFull && !isStillShort) return []
  return [`The disk of ${files.database} is full, so sends and uploads are refused. Make room on it.`]
}

/** A peer that dials us is a laptop, which may well be off. */
function peerFindings(peers: PeerStatus[], now: number): Findings {
  const findings: Findings = { problems: [], notes: [] }
  for (const { name, state, detail, held, held_since, address } of peers) {
    const mail =
      held_since === undefined
        ? ''
        : ` Mail held for it: ${held}, the oldest for ${minutesSince(held_since, now)}.`
    if (state === 'down' && address === undefined)
      findings.notes.push(`The peer ${name} has not dialled in.${mail}`)
    else if (state === 'down')
      findings.problems.push(
        `The peer ${name} is down: ${detail}.${mail} Start it, or remove it with \`peer rm\`.`,
      )
    else if (held_since !== undefined && now - held_since >= HOUR)
      findings.problems.push(
        `The peer ${name} is up, but takes no mail${detail ? ` (${detail})` : ''}.${mail} Run \`health\` there.`,
      )
  }
  return findings
}

function stuckQueues({ core, directory }: HostParts): Health['stuck'] {
  return core.usage
    .stuckQueues(core.now() - HOUR, MAX_QUEUED_PER_SESSION, MAX_STUCK_LISTED)
    .map(({ queue, ...rest }) => ({
      address: `${queue}@${core.node}`,
      label: directory.find(queue)?.label,
      ...rest,
    }))
}

export async function health(parts: HostParts, call: Call): Promise<Health> {
  call.check('NoFields')
  const { core, network } = parts
  const { activity, now } = core
  const peers = await network.statuses()
  const { problems, notes, ...figures } = figuresOf(parts)
  const ofPeers = peerFindings(peers, now())
  problems.push(...diskProblems(core), ...ofPeers.problems)
  notes.push(...ofPeers.notes)
  for (const address of network.listeners.missing)
    problems.push(`The daemon can't listen for peers at ${formatAddress(address)}. Its log says why.`)
  if (activity.sweeps.last_failure !== undefined)
    problems.push(
      `The last sweep failed (${activity.sweeps.last_failure}), so expired data may stay. See the log.`,
    )
  if (activity.refusals.integrity)
    notes.push('Requests have failed with `integrity`. `store verify` tells whether the store is damaged.')
  if (core.load.gate.count('local') >= MAX_CONNECTIONS.local * NEARLY_FULL)
    problems.push(
      'The sockets have nearly all the connections that they may. End the program that holds them.',
    )
  if (figures.use.largest_sender_text_bytes! >= core.settings.maxTextBytes * NEARLY_FULL)
    notes.push('A sender has used nearly all of --max-text-bytes. `store log` shows what it sends.')
  return {
    ok: problems.length === 0,
    problems,
    notes,
    version,
    node: core.node,
    started_at: activity.startedAt,
    files: core.files,
    ...figures,
    refusals: activity.refusals,
    sweeps: activity.sweeps,
    peers,
    stuck: stuckQueues(parts),
  }
}

/** The owner's `daemon_files`, by which a command that also reads the database knows that this daemon is its own. */
export function daemonFiles({ core }: HostParts, call: Call): object {
  call.check('NoFields')
  return { files: core.files }
}
