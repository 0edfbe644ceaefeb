import { realpathSync, statfsSync } from 'node:fs'
import { type Quotas, settingsFrom } from '../../attachments/options.js'
import {
  type Arriving,
  type Holder,
  type PeerUsage,
  readStats,
  type Totals,
} from '../../attachments/store/stats.js'
import { sizeOnDisk } from '../../host/database/read-only.js'
import type { Health } from '../../wire/types.js'
import { table } from '../caller.js'
import { formatSize } from '../values.js'
import { withCurrentSchema } from './database.js'
import { PartyFinder } from './parties.js'

interface Stats extends Totals {
  room_bytes: number
  database_bytes: number
  disk_free_bytes: number
  limits: {
    max_store_bytes: number
    max_staged_bytes: number
    max_open_uploads: number
    max_peer_bytes: number
  }
  /** What the running daemon tells its owner. */
  health?: Pick<Health, 'ok' | 'problems' | 'notes'>
  arriving: Arriving
  peers: (PeerUsage & { room_bytes: number })[]
  principals: (Holder & { label?: string; room_bytes: number; room_uploads: number })[]
}

/** A daemon that was restarted with a lower limit may be past it. */
function room(limit: number, used: number): number {
  return Math.max(0, limit - used)
}

/** A limit that is not given is the running daemon's, or else the default. */
export function stats(path: string, quotas: Partial<Quotas>, health?: Health): Stats {
  const { maxStoreBytes, maxStagedBytes, maxOpenUploads, maxPeerBytes } = settingsFrom({
    maxStoreBytes: health?.limits.max_store_bytes,
    maxStagedBytes: health?.limits.max_staged_bytes,
    maxOpenUploads: health?.limits.max_open_uploads,
    maxPeerBytes: health?.limits.max_peer_bytes,
    ...quotas,
  })
  return withCurrentSchema(path, (db) => {
    const { totals, holders, arriving, peers } = readStats(db, Math.floor(Date.now() / 1000))
    const parties = new PartyFinder(db)
    const disk = statfsSync(path)
    return {
      ...totals,
      room_bytes: room(maxStoreBytes, totals.used_bytes),
      database_bytes: sizeOnDisk(realpathSync(path)),
      disk_free_bytes: disk.bavail * disk.bsize,
      limits: {
        max_store_bytes: maxStoreBytes,
        max_staged_bytes: maxStagedBytes,
        max_open_uploads: maxOpenUploads,
        max_peer_bytes: maxPeerBytes,
      },
      health: health && { ok: health.ok, problems: health.problems, notes: health.notes },
      arriving,
      peers: peers.map((peer) => ({ ...peer, room_bytes: room(maxPeerBytes, peer.bytes) })),
      principals: holders.map((holder) => ({
        ...holder,
        label: parties.ofPrincipal(holder.principal).label,
        room_bytes: room(maxStagedBytes, holder.staged_bytes),
        room_uploads: room(maxOpenUploads, holder.open_uploads),
      })),
    }
  })
}

function describeTotals({ limits, arriving, ...all }: Stats): string {
  return table([
    ['Files', `${all.files}, ${formatSize(all.bytes)}`],
    ['Messages with files', `${all.messages}, carrying ${all.attachments}`],
    ['Revoked', `${all.revoked}; still to be overwritten: ${formatSize(all.overwrite_bytes)}`],
    ['Saved by storing once', formatSize(all.saved_bytes)],
    ['Unfinished uploads', formatSize(all.unfinished_bytes)],
    [
      'Arriving from peers',
      `${arriving.files}, ${formatSize(arriving.received_bytes)} of ${formatSize(arriving.bytes)}`,
    ],
    ['Awaiting collection', formatSize(all.garbage_bytes)],
    ['Room in the store', `${formatSize(all.room_bytes)} of ${formatSize(limits.max_store_bytes)}`],
    [
      'Database and WAL',
      `${formatSize(all.database_bytes)}; the disk has ${formatSize(all.disk_free_bytes)} free`,
    ],
  ])
}

function describePrincipals({ limits, principals }: Stats): string {
  if (principals.length === 0) return 'Nobody has staged bytes that no message carries.'
  const rows = principals.map((holder) => [
    holder.principal,
    holder.label ?? '',
    formatSize(holder.staged_bytes),
    `${formatSize(holder.room_bytes)} of ${formatSize(limits.max_staged_bytes)}`,
    `${holder.open_uploads} of ${limits.max_open_uploads}`,
  ])
  return table([['PRINCIPAL', 'LABEL', 'STAGED', 'ROOM', 'OPEN UPLOADS'], ...rows])
}

function describePeers({ limits, peers }: Stats): string {
  const rows = peers.map(({ node, bytes, room_bytes }) => [
    node,
    formatSize(bytes),
    `${formatSize(room_bytes)} of ${formatSize(limits.max_peer_bytes)}`,
  ])
  return table([['PEER', 'FILES', 'ROOM'], ...rows])
}

export function describeStats(stats: Stats): string {
  const peers = stats.peers.length > 0 ? [describePeers(stats)] : []
  const findings = stats.health ? [...stats.health.problems, ...stats.health.notes] : []
  return [describeTotals(stats), describePrincipals(stats), ...peers, ...findings].join('\n\n')
}
