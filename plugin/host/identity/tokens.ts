import { setMaxListeners } from 'node:events'
import { ulid } from 'ulid'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import type { Core } from '../core.js'
import type { Directory } from '../directory.js'
import { MAX_TOKENS_PER_ADDRESS } from '../limits.js'
import type { Mailbox } from '../messaging/mailbox.js'
import type { Party } from '../parties.js'
import type { TokenRow } from '../store/tokens.js'
import { hashOfSecret, newSecret, Unauthenticated } from './secrets.js'

/** A token is in use until so long after its last request, so that its address stays live between two polls. */
const IN_USE_SECONDS = 60
const CHECK_INTERVAL_MS = 1000

/** One request that is made with a token. */
export interface TokenRequest {
  party: Party
  /** Shared by the token's requests, as the frames of one connection share theirs. */
  mailbox: Mailbox
  /** Aborts, with the refusal as its reason, when the token is revoked, expires or its address is released. */
  ended: AbortSignal
  /** To be called once, when the request is over. */
  done: () => void
}

interface TokenInUse {
  row: TokenRow
  mailbox: Mailbox
  ending: AbortController
  openRequests: number
  lastUsed: number
  timer: NodeJS.Timeout
}

/** Makes, checks and revokes tokens, and keeps an address live while one of its tokens is in use. */
export class Tokens {
  readonly #inUse = new Map<string, TokenInUse>()

  constructor(
    private readonly core: Core,
    private readonly directory: Directory,
    private readonly openMailbox: () => Mailbox,
  ) {
    directory.onRelease((session) => {
      for (const use of this.#inUse.values())
        if (use.row.session === session) this.#end(use, 'its address was released')
    })
  }

  async create(party: Party, ttlSeconds: number | undefined): Promise<{ row: TokenRow; token: string }> {
    const { writer, tokens, now } = this.core
    if (party.kind !== 'instance') throw new XmsgError('denied', 'a service cannot have a token')
    const token = newSecret()
    const row = {
      id: ulid(),
      session: party.name,
      secret_hash: hashOfSecret(token),
      created_at: now(),
      expires_at: ttlSeconds === undefined ? null : now() + ttlSeconds,
      last_used_at: null,
    }
    await writer.write(() => {
      if (!this.directory.accepts(party)) throw new XmsgError('gone', 'this session was released')
      if (tokens.of(party.name, now()).length >= MAX_TOKENS_PER_ADDRESS) {
        throw new XmsgError(
          'conflict',
          `an address may have ${MAX_TOKENS_PER_ADDRESS} tokens; revoke one first`,
        )
      }
      tokens.insert(row)
    })
    return { row, token }
  }

  async revoke({ name }: Party, id: string): Promise<void> {
    const found = await this.core.writer.write(() => this.core.tokens.remove(name, id), { makesRoom: true })
    if (!found) throw new XmsgError('not_found', 'this address has no token with that id')
    const use = this.#inUse.get(id)
    if (use) this.#end(use, 'it was revoked')
  }

  /** Undefined for a secret that is no valid token. */
  beginRequest(token: string): TokenRequest | undefined {
    const { tokens, now } = this.core
    const row = tokens.withHash(hashOfSecret(token), now())
    const party = row && this.directory.find(row.session)
    if (!row || !party) return undefined
    const use = this.#inUse.get(row.id) ?? this.#begin(row)
    use.openRequests++
    use.lastUsed = now()
    const done = (): void => {
      use.openRequests--
      use.lastUsed = now()
    }
    return { party, mailbox: use.mailbox, ended: use.ending.signal, done }
  }

  /** When a token was last used. The database hears of it only as a use begins and ends. */
  lastUsed({ id, last_used_at }: TokenRow): number | undefined {
    return this.#inUse.get(id)?.lastUsed ?? last_used_at ?? undefined
  }

  close(): void {
    for (const use of this.#inUse.values()) this.#rest(use)
  }

  #begin(row: TokenRow): TokenInUse {
    const use: TokenInUse = {
      row,
      mailbox: this.openMailbox(),
      ending: new AbortController(),
      openRequests: 0,
      lastUsed: this.core.now(),
      timer: setInterval(() => this.#check(use), CHECK_INTERVAL_MS).unref(),
    }
    setMaxListeners(0, use.ending.signal)
    this.#inUse.set(row.id, use)
    this.directory.enterByToken(row.session)
    use.mailbox.add(row.session)
    this.#record(use)
    return use
  }

  #check(use: TokenInUse): void {
    const now = this.core.now()
    if ((use.row.expires_at ?? Infinity) <= now) this.#end(use, 'it has expired')
    else if (use.openRequests === 0 && now - use.lastUsed >= IN_USE_SECONDS) this.#rest(use)
  }

  #end(use: TokenInUse, why: string): void {
    this.#rest(use)
    use.ending.abort(new Unauthenticated(`the token is no longer valid: ${why}`))
  }

  /** What was offered to the token and not acknowledged goes back to the address's other holders. */
  #rest(use: TokenInUse): void {
    clearInterval(use.timer)
    this.#inUse.delete(use.row.id)
    use.mailbox.remove(use.row.session)
    this.directory.leaveByToken(use.row.session)
    this.#record(use)
  }

  /** No request waits for this write, so that a token works on a full disk too. */
  #record({ row, lastUsed }: TokenInUse): void {
    const { writer, tokens, log } = this.core
    writer
      .write(() => tokens.touch(row.id, lastUsed))
      .catch((error: unknown) =>
        log.warn({ cause: messageOf(error) }, 'could not record when a token was used'),
      )
  }
}
