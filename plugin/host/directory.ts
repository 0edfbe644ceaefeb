import { hash, randomBytes, randomUUID } from 'node:crypto'
import { messageOf, XmsgError } from '../wire/errors.js'
import type { PeerSession, Reclaim } from '../wire/types.js'
import type { Core } from './core.js'
import { cleanLabel, type Party } from './parties.js'
import type { SessionRow } from './store/sessions.js'

export interface InstanceRequest {
  harness: string
  label?: string | null
  reclaim?: Reclaim | null
  shared?: boolean
}

function partyOf({ kind, id, label }: SessionRow): Party {
  return { kind, name: id, label: label ?? undefined }
}

/** The sessions and services of this node: registering them, and finding them by name. */
export class Directory {
  /** The sessions that are connected. */
  readonly #live = new Map<string, { holders: number; shared: boolean }>()

  constructor(private readonly core: Core) {}

  /** Registers or reclaims an instance. It stays live until `leave`. */
  async joinInstance({
    harness,
    label,
    reclaim,
    shared = false,
  }: InstanceRequest): Promise<{ party: Party; secret: string }> {
    const earlier = reclaim ? this.#reclaimable(reclaim, shared) : undefined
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

  /** The session is parked once its last holder has left. */
  leave({ name }: Party): void {
    const live = this.#live.get(name)
    if (live && --live.holders > 0) return
    this.#live.delete(name)
    this.#touch(name)
  }

  /** Ends an address for good. */
  release({ name }: Party): Promise<void> {
    return this.core.writer.write(() => this.core.sessions.release(name))
  }

  async relabel(party: Party, text: string): Promise<Party> {
    const label = cleanLabel(text)
    await this.core.writer.write(() => this.core.sessions.relabel(party.name, label))
    return { ...party, label }
  }

  /** Whether items can still be queued for a local party. */
  accepts({ name }: Party): boolean {
    const row = this.core.sessions.get(name)
    return row !== undefined && this.#isKnown(row) && !row.released
  }

  /** The recipient that an id, a service's name or a label names. */
  resolve(name: string): Party {
    const exact = this.core.sessions.get(name)
    const row = exact && this.#isKnown(exact) ? exact : this.#labelled(name)
    if (!row) throw new XmsgError('not_found', `no session or service is named ${JSON.stringify(name)}`)
    if (row.released) throw new XmsgError('gone', `the session ${JSON.stringify(name)} was released`)
    return partyOf(row)
  }

  /** The live sessions, and the others that were seen in the last `seconds`. */
  list(seconds?: number): PeerSession[] {
    const { sessions, now, user } = this.core
    const live = [...this.#live.keys()].flatMap((id) => sessions.get(id) ?? [])
    const others = seconds === undefined ? [] : sessions.seenSince(now() - seconds)
    return [...live, ...others.filter((row) => !this.#live.has(row.id) && this.#isKnown(row))].map((row) => ({
      id: row.id,
      kind: row.kind,
      status: row.released ? 'closed' : this.#live.has(row.id) ? 'live' : 'parked',
      user,
      label: row.label ?? undefined,
      harness: row.harness,
      registered_at: row.registered_at,
      last_seen: this.#live.has(row.id) ? now() : row.last_seen,
    }))
  }

  /** Records that the live sessions are still here, so that neither a purge nor a crash ages them. */
  touchLive(): void {
    for (const id of this.#live.keys()) this.core.sessions.touch(id, this.core.now())
  }

  #isKnown(row: SessionRow): boolean {
    return this.#live.has(row.id) || row.last_seen + this.core.settings.replyTtlSeconds > this.core.now()
  }

  #labelled(label: string): SessionRow | undefined {
    const rows = this.core.sessions.labelled(label).filter((row) => this.#isKnown(row))
    const open = rows.filter((row) => !row.released)
    const live = open.filter((row) => this.#live.has(row.id))
    if (live.length > 1) {
      const addresses = live.map((row) => `${row.id}@${this.core.node}`).join(', ')
      throw new XmsgError(
        'ambiguous',
        `several live sessions are labelled ${JSON.stringify(label)}; use one of ${addresses}`,
      )
    }
    return live[0] ?? open[0] ?? rows[0]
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
    if (live && !(live.shared && shared))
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
    // Live before the write, so that a rival reclaim is refused meanwhile.
    this.#live.set(row.id, { holders: (this.#live.get(row.id)?.holders ?? 0) + 1, shared })
    try {
      // A return that changes nothing needs no write to succeed, so that files can be read on a full disk.
      if (earlier?.secret_hash === row.secret_hash && earlier.label === row.label) this.#touch(row.id)
      else await writer.write(() => sessions.save(row))
      return party
    } catch (error) {
      this.leave(party)
      throw error
    }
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
