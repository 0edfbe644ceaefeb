import { hash, randomBytes } from 'node:crypto'
import { isIP } from 'node:net'
import pLimit from 'p-limit'
import { XmsgError } from '../../wire/errors.js'
import type {
  Invitation,
  InvitePeerRequest,
  JoinedPeer,
  JoinPeerRequest,
  PeerEntry,
  PeerJoinAnswer,
  PeerRights,
  RemovedPeer,
} from '../../wire/types.js'
import type { Core } from '../core.js'
import { endpointOf, formatAddress, isWildcard } from './addresses.js'
import { formatCode, parseCode, SECRET_BYTES } from './code.js'
import { askToJoin } from './join-request.js'
import type { PeerListeners } from './listeners.js'
import type { Outbox } from './outbox.js'
import { isAddress, type PeerConfig } from './peers-file.js'
import { nodeNameOf } from './pins.js'
import type { PeerTable } from './table.js'

const INVITATION_SECONDS = 15 * 60

/** Inviting, joining and removing peers. A refusal changes nothing. */
export class Pairing {
  /** Each of these reads the peers file and then writes it, so they take turns. */
  readonly #alone = pLimit(1)

  constructor(
    private readonly core: Core,
    private readonly table: PeerTable,
    private readonly listeners: PeerListeners,
    private readonly outbox: Outbox,
  ) {}

  invite({ name, allow, listen, address }: InvitePeerRequest): Promise<Invitation> {
    return this.#alone(async () => {
      const { writer, invitations, now, log } = this.core
      const wanted = listen ?? this.listeners.addresses[0]
      if (!wanted)
        throw new XmsgError('bad_request', 'this node does not listen for peers yet; give --listen IP:PORT')
      if (isIP(wanted.host) === 0) throw new XmsgError('bad_request', '--listen must be IP:PORT')
      if (address !== undefined && (!isAddress(address) || endpointOf(address).port === 0))
        throw new XmsgError('bad_request', '--address must be HOST:PORT')
      if (isWildcard(address === undefined ? wanted.host : endpointOf(address).host)) {
        throw new XmsgError(
          'bad_request',
          `no other node can dial the wildcard ${address ?? formatAddress(wanted)}; give --address HOST:PORT, as it reaches this one`,
        )
      }
      this.#checkFree(name)
      const key = await this.table.own.keyForPairing()
      const { port } = await this.listeners.add(wanted, key)
      const secret = randomBytes(SECRET_BYTES).toString('hex')
      const expires_at = now() + INVITATION_SECONDS
      const row = {
        secret_hash: hash('sha256', secret),
        nickname: name,
        allow: JSON.stringify(allow),
        expires_at,
      }
      await writer.write(() => invitations.save({ ...row, used_by: null }))
      log.info({ peer: name }, 'opened an invitation')
      address ??= formatAddress({ host: wanted.host, port })
      return { code: formatCode({ address, pin: key.pin, secret, expiresAt: expires_at }), expires_at }
    })
  }

  /** The inviting side of a join, by the node that has shown `pin`. */
  admit(pin: string, secret: string): Promise<PeerJoinAnswer> {
    return this.#alone(async () => {
      const { writer, invitations, now } = this.core
      const invitation = invitations.get(hash('sha256', secret))
      if (!invitation) throw new XmsgError('denied', 'no invitation there has this code')
      const allow = JSON.parse(invitation.allow) as PeerRights
      const known = this.table.withPin(pin)
      // The joiner asks again if the answer was lost. Once it has called as a peer, it has had that answer.
      if (invitation.used_by === pin && known && known.lastSeen === undefined) return { allow }
      if (invitation.used_by !== null) throw new XmsgError('gone', 'the code was already used')
      if (invitation.expires_at <= now()) throw new XmsgError('gone', 'the code has expired')
      this.#checkFree(invitation.nickname, pin)
      await this.#add(invitation.nickname, { pin, allow, outbox: true })
      await writer.write(() => invitations.save({ ...invitation, used_by: pin }))
      return { allow }
    })
  }

  async join({ code: given, name, allow }: JoinPeerRequest): Promise<JoinedPeer> {
    const { own } = this.table
    const code = parseCode(given)
    const { address, pin } = code
    return this.#alone(async () => {
      this.#checkFree(name, pin)
      own.peersFile.checkWritable()
      const key = await own.keyForPairing()
      const answer = await askToJoin(code, key.tls, this.core.now())
      await own.adopt(key)
      await this.#add(name, { address, pin, allow, dial: true, outbox: true })
      return { name, node: nodeNameOf(pin), allow, allowed_there: answer.allow }
    })
  }

  /** `name` is a nickname or a node's name. */
  remove(name: string): Promise<RemovedPeer> {
    return this.#alone(async () => {
      const { writer, invitations, outbox, log } = this.core
      const peer = this.#peers().find((peer) => peer.nickname === name || peer.name === name)
      if (!peer)
        throw new XmsgError('not_found', `no peer is named ${JSON.stringify(name)}; \`peer ls\` lists them`)
      const { held } = outbox.mailFor(peer.name)
      await this.table.own.peersFile.set(peer.nickname)
      this.table.reload()
      await writer.write(() => invitations.end(peer.nickname))
      await this.outbox.peersChanged()
      log.info({ peer: peer.nickname }, 'removed a peer')
      return { name: peer.nickname, node: peer.name, held }
    })
  }

  /** As the file has them now, which may be newer than the table. */
  #peers(): PeerConfig[] {
    return this.table.own.peersFile.read(this.core.node)
  }

  #checkFree(nickname: string, pin?: string): void {
    const node = pin && nodeNameOf(pin)
    if (node === this.core.node)
      throw new XmsgError('conflict', 'a node cannot pair with itself: both have the same key')
    if (nickname === this.core.node || this.table.own.wasNamed(nickname))
      throw new XmsgError('conflict', `${nickname} names this node itself; choose another --name`)
    for (const peer of this.#peers()) {
      const names = [peer.nickname, peer.name]
      if (node && names.includes(node))
        throw new XmsgError(
          'conflict',
          `the two nodes are already paired, as ${peer.nickname}: that pin is in use until \`peer rm\``,
        )
      if (names.includes(nickname))
        throw new XmsgError(
          'conflict',
          `the nickname ${nickname} is in use; choose another --name, or \`peer rm\` that peer`,
        )
    }
  }

  async #add(nickname: string, entry: PeerEntry): Promise<void> {
    await this.table.own.peersFile.set(nickname, entry)
    this.table.reload()
    this.core.log.info({ peer: nickname, allow: entry.allow }, 'paired')
  }
}
