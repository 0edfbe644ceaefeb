import { hash, randomBytes, randomUUID } from 'node:crypto'
import { messageOf } from '../utilities/thrown.js'
import { TokenBucket } from '../utilities/token-bucket.js'
import { XmsgError } from '../wire/errors.js'
import type { PeerSession, Reclaim } from '../wire/types.js'
import type { Core } from './core.js'
import type { CallingProcess } from './identity/processes.js'
import { MAX_INACTIVE_LISTED, MAX_LIVE_SESSIONS, MAX_NEW_SESSIONS_A_DAY } from './limits.js'
import { cleanLabel, type Party } from './parties.js'
import type { Expiry, SessionFilter, SessionRow } from './store/sessions.js'

interface InstanceRequest {
  harness: string
  label?: string | null
  reclaim?: Reclaim | null
  shared?: boolean
  /** Who asks. */
  process: CallingProcess
}

/** Why a session is live. */
interface Presence {
  connections: number
  /** Whether its connections let others join them. */
  shared: boolean
  tokensInUse: number
  label: string | null
}

/** Of several sessions with one label, the refusal names so many. */
const MAX_NAMED = 10
/** Most processes make one session and end, so only the latest to make one are remembered. */
const MAX_COUNTED_PROCESSES = 1000

function partyOf({ kind, id, label }: SessionRow): Party {
  return { kind, name: id, label: label ?? undefined }
}

/** The sessions and services of this node: registering them, and finding them by name. */
export class Directory {
  readonly #live = new Map<string, Presence>()
  readonly #newSessions = new Map<string | CallingProcess, TokenBucket>()
  readonly #releaseListeners: ((session: string) => void)[] = []

  constructor(private readonly core: Core) {}

  get liveCount(): number {
    return this.#live.size
  }

  /** Registers or reclaims an instance. It stays live until `leave`. */
  async joinInstance({
    harness,
    label,
    reclaim,
    shared = false,
    process,
  }: InstanceRequest): Promise<{ party: Party; secret: string }> {
    const earlier = reclaim ? this.#reclaimable(reclaim, shared) : undefined
    if (!earlier) this.#countNewSession(process)
    const secret = reclaim && shared ? reclaim.secret : randomBytes(32).toString('hex')
    const party = await this.#join(earlier, shared, {
      id: earlier?.id ?? randomUUID(),
      kind: 'instance',
      harness,
      label: (label ? cleanLabel(label) : earlier?.label) ?? null,
      secret_hash: hash('sha256', secret),
    })
    return { party, secret }
  }

  joinService(name: string): Promise<Party> {
    if (this.#live.has(name))
      throw new XmsgError('bad_request', `a live process already holds the service ${name}`)
    const row = { id: name, kind: 'service', harness: 'svc', label: null, secret_hash: null } as const
    return this.#join(this.core.sessions.get(name), false, row)
  }

  /** Ends one connection's hold. The session is parked once nothing holds it. */
  leave({ name }: Party): void {
    this.#live.get(name)!.connections--
    this.#parkUnlessHeld(name)
  }

  /** A token in use makes its session live, but never stands in the way of a reclaim. */
  enterByToken(id: string): void {
    this.#presenceOf(id, this.core.sessions.get(id)?.label ?? null).tokensInUse++
  }

  leaveByToken(id: string): void {
    this.#live.get(id)!.tokensInUse--
    this.#parkUnlessHeld(id)
  }

  /** Ends an address for good, and its tokens with it. */
  async release({ name }: Party): Promise<void> {
    const { writer, sessions, tokens } = this.core
    await writer.write(
      () => {
        sessions.release(name)
        tokens.removeAllOf(name)
      },
      { makesRoom: true },
    )
    for (const listener of this.#releaseListeners) listener(name)
  }

  onRelease(listener: (session: string) => void): void {
    this.#releaseListeners.push(listener)
  }

  async relabel(party: Party, text: string): Promise<Party> {
    const label = cleanLabel(text)
    await this.core.writer.write(() => this.core.sessions.relabel(party.name, label))
    this.#presenceOf(party.name, label ?? null)
    return { ...party, label }
  }

  /** The party that has this id, unless it has expired or was released. */
  find(id: string): Party | undefined {
    const row = this.core.sessions.get(id)
    return row && this.#isKnown(row) && !row.released ? partyOf(row) : undefined
  }

  /** Whether items can still be queued for a local party. */
  accepts({ name }: Party): boolean {
    return this.find(name) !== undefined
  }

  /** The recipient that an id, a service's name or a label names. */
  resolve(name: string): Party {
    const exact = this.core.sessions.get(name)
    const row = exact && this.#isKnown(exact) ? exact : this.#labelled(name)
    if (!row) throw new XmsgError('not_found', `no session or service is named ${JSON.stringify(name)}`)
    if (row.released) throw new XmsgError('gone', `the session ${JSON.stringify(name)} was released`)
    return partyOf(row)
  }

  live(): PeerSession[] {
    return [...this.#live.keys()]
      .flatMap((id) => this.core.sessions.get(id) ?? [])
      .map((row) => this.#listed(row))
  }

  /** The parked and released sessions that were seen in the last `seconds`, the latest first, up to a limit. */
  inactive(seconds: number, filter: SessionFilter = {}): PeerSession[] {
    const { sessions, now } = this.core
    return sessions
      .seenSince(now() - seconds, this.#expiry(), filter, MAX_INACTIVE_LISTED + this.#live.size)
      .map((row) => this.#listed(row))
      .filter(({ status }) => status !== 'live')
      .slice(0, MAX_INACTIVE_LISTED)
  }

  /** Records that the live sessions are still here, so that neither a purge nor a crash ages them. */
  touchLive(): void {
    for (const id of this.#live.keys()) this.core.sessions.touch(id, this.core.now())
  }

  #listed(row: SessionRow): PeerSession {
    const isLive = this.#live.has(row.id)
    return {
      id: row.id,
      kind: row.kind,
      status: row.released ? 'closed' : isLive ? 'live' : 'parked',
      user: this.core.user,
      label: row.label ?? undefined,
      harness: row.harness,
      registered_at: row.registered_at,
      last_seen: isLive ? this.core.now() : row.last_seen,
    }
  }

  #expiry(): Expiry {
    const now = this.core.now()
    return { seenBy: now - this.core.settings.replyTtlSeconds, now }
  }

  #isKnown({ id }: SessionRow): boolean {
    return this.#live.has(id) || !this.core.sessions.hasExpired(id, this.#expiry())
  }

  /** A label names its one live session, else its newest parked one, else a released one. */
  #labelled(label: string): SessionRow | undefined {
    const { sessions, node } = this.core
    const live: SessionRow[] = []
    for (const [id, presence] of this.#live) {
      const row = presence.label === label && live.length < MAX_NAMED ? sessions.get(id) : undefined
      if (row && !row.released) live.push(row)
    }
    if (live.length > 1) {
      const addresses = live.map((row) => `${row.id}@${node}`).join(', ')
      throw new XmsgError(
        'ambiguous',
        `several live sessions are labelled ${JSON.stringify(label)}; use one of ${addresses}`,
      )
    }
    const expiry = this.#expiry()
    return (
      live[0] ?? sessions.newestLabelled(label, false, expiry) ?? sessions.newestLabelled(label, true, expiry)
    )
  }

  /** A parked session is a record that lasts for days. Where processes can't be told apart, connections are counted. */
  #countNewSession(process: CallingProcess): void {
    const key = process.lineage[0] ?? process
    const allowance =
      this.#newSessions.get(key) ?? new TokenBucket(MAX_NEW_SESSIONS_A_DAY, MAX_NEW_SESSIONS_A_DAY / 86_400)
    this.#newSessions.delete(key)
    const [oldest] = this.#newSessions.set(key, allowance).keys()
    if (this.#newSessions.size > MAX_COUNTED_PROCESSES) this.#newSessions.delete(oldest!)
    if (allowance.take()) return
    throw new XmsgError(
      'storage_full',
      `one process may register ${MAX_NEW_SESSIONS_A_DAY} new sessions a day; reclaim an earlier one, or wait`,
    )
  }

  #reclaimable({ id, secret }: Reclaim, shared: boolean): SessionRow {
    const row = this.core.sessions.get(id.replace(/@.*/s, ''))
    if (!row || !this.#isKnown(row) || row.secret_hash !== hash('sha256', secret)) {
      throw new XmsgError(
        'denied',
        'the reclaim secret is wrong, released or older than --reply-ttl; register afresh',
      )
    }
    const live = this.#live.get(row.id)
    if (live?.connections && !(live.shared && shared))
      throw new XmsgError('live_elsewhere', 'this session is still connected elsewhere')
    return row
  }

  async #join(
    earlier: SessionRow | undefined,
    shared: boolean,
    fields: Omit<SessionRow, 'released' | 'registered_at' | 'last_seen'>,
  ): Promise<Party> {
    const { writer, sessions, now } = this.core
    const row = { ...fields, released: 0, registered_at: earlier?.registered_at ?? now(), last_seen: now() }
    const party = partyOf(row)
    if (this.#live.size >= MAX_LIVE_SESSIONS && !this.#live.has(row.id)) {
      throw new XmsgError(
        'service_unavailable',
        `the daemon has reached its limit of ${MAX_LIVE_SESSIONS} live sessions`,
      )
    }
    // The session is made live before the write, so that another reclaim of it is refused meanwhile.
    const presence = this.#presenceOf(row.id, row.label)
    presence.connections++
    presence.shared = shared
    try {
      // A reclaim that changes nothing does not wait for a write, so an agent can connect and read on a full disk.
      if (earlier?.secret_hash === row.secret_hash && earlier.label === row.label) this.#touch(row.id)
      else await writer.write(() => sessions.save(row))
      return party
    } catch (error) {
      this.leave(party)
      throw error
    }
  }

  /** Makes the session live if it is not, and notes its label. */
  #presenceOf(id: string, label: string | null): Presence {
    const presence = this.#live.get(id) ?? { connections: 0, shared: false, tokensInUse: 0, label }
    presence.label = label
    this.#live.set(id, presence)
    return presence
  }

  #parkUnlessHeld(id: string): void {
    const { connections, tokensInUse } = this.#live.get(id)!
    if (connections + tokensInUse > 0) return
    this.#live.delete(id)
    this.#touch(id)
  }

  #touch(id: string): void {
    const { writer, sessions, now, log } = this.core
    const time = now()
    writer
      .write(() => sessions.touch(id, time))
      .catch((error: unknown) =>
        log.warn({ cause: messageOf(error) }, 'could not record when a session was last seen'),
      )
  }
}
