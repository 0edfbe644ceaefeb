import { accessSync, constants, existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { writeWholeFile } from '../../platform/whole-file.js'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { mismatch } from '../../wire/validate.js'
import type { PeerEntry, PeerRights } from '../../wire/types.js'
import { type JsonObject, parseObject } from '../requests.js'
import { nodeNameOf } from './pins.js'

/** The fields by which xmsg sets up hubs, leaves and CA identities. */
const UNSUPPORTED = ['ca', 'identities', 'hub', 'leaf', 'from', 'principals', 'targets', 'rules']

export interface PeerConfig {
  nickname: string
  /** The node's real name, from its pin. */
  name: string
  pin: string
  /** `HOST:PORT`. Absent for a peer that dials us. */
  address?: string
  allow: PeerRights
  dial: boolean
  outbox: boolean
}

export function isAddress(address: string): boolean {
  return !mismatch('PeerAddress', address) && URL.canParse(`https://${address}`)
}

function parsePeer(nickname: string, entry: unknown): PeerConfig {
  const asked = UNSUPPORTED.filter((field) => field in Object(entry))
  if (asked.length > 0) {
    throw new Error(
      `${nickname} has ${asked.join(', ')}: hubs, leaves and CA identities are not supported, only direct peers with a pin`,
    )
  }
  if (!/^[\w.-]+$/.test(nickname))
    throw new Error(`the nickname ${JSON.stringify(nickname)} may hold only letters, digits and ._-`)
  const fault = mismatch('PeerEntry', entry)
  if (fault) throw new Error(`${nickname}: ${fault}`)
  const { address, pin: given, allow = [], dial = false, outbox = false } = entry as PeerEntry
  if (address === undefined && dial) throw new Error(`${nickname}: dial needs an address`)
  if (address !== undefined && !isAddress(address)) throw new Error(`${nickname}: address must be HOST:PORT`)
  const pin = given.slice(-64).toLowerCase()
  return { nickname, name: nodeNameOf(pin), pin, address, allow, dial, outbox }
}

/** xmsg also takes the entries wrapped as `{"peers": {…}}`. An entry that has that nickname is told by its fields. */
function isWrapped({ peers, ...others }: JsonObject): boolean {
  if (typeof peers !== 'object' || peers === null) return false
  if (Object.values(peers).some((value) => typeof value === 'string')) return false
  const [beside] = Object.keys(others)
  if (beside !== undefined) throw new Error(`${beside} stands beside "peers"; every entry belongs inside it`)
  return true
}

function parsePeers(entries: JsonObject, ownName: string | undefined): PeerConfig[] {
  const peers = Object.entries(entries).map(([nickname, entry]) => parsePeer(nickname, entry))
  const owners = new Map([[ownName, 'this node']])
  for (const { nickname, name } of peers) {
    for (const word of new Set([name, nickname])) {
      if (owners.has(word)) throw new Error(`${nickname} has the same pin or name as ${owners.get(word)}`)
      owners.set(word, nickname)
    }
  }
  return peers
}

/** Gives any failure of `read` as `bad_request`, beginning with `subject`. */
export function explained<T>(subject: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw new XmsgError('bad_request', `${subject}: ${messageOf(error)}`, { cause: error })
  }
}

export class PeersFile {
  /** A file that --peers-file names has to exist. The one that pairing keeps is made when it is needed. */
  constructor(
    readonly path: string,
    readonly isNamed: boolean,
  ) {}

  read(ownName?: string): PeerConfig[] {
    return explained(this.#subject, () => parsePeers(this.#load().entries, ownName))
  }

  /** Adds an entry, or with none removes one. The other entries, the file's form and its permissions stay. */
  async set(nickname: string, entry?: PeerEntry): Promise<void> {
    const { entries, wrapped } = explained(this.#subject, () => this.#load())
    const edited = { ...entries, [nickname]: entry }
    const text = `${JSON.stringify(wrapped ? { peers: edited } : edited, null, 2)}\n`
    const path = existsSync(this.path) ? realpathSync(this.path) : this.path
    const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0o600
    await writeWholeFile(path, text, { replace: true, mode: mode & 0o777 }).catch((cause: unknown) => {
      throw new XmsgError('unavailable', `cannot write ${this.#subject}: ${messageOf(cause)}`, { cause })
    })
  }

  /** A named file may lie where this user can't write, which a joiner has to know before it spends its code. */
  checkWritable(): void {
    if (this.isNamed)
      explained(`cannot edit ${this.#subject}`, () =>
        accessSync(dirname(realpathSync(this.path)), constants.W_OK),
      )
  }

  get #subject(): string {
    return `${this.isNamed ? '--peers-file' : 'the peers file'} ${this.path}`
  }

  #load(): { entries: JsonObject; wrapped: boolean } {
    const file = this.isNamed || existsSync(this.path) ? parseObject(readFileSync(this.path), 'it') : {}
    const wrapped = isWrapped(file)
    return { entries: wrapped ? (file.peers as JsonObject) : file, wrapped }
  }
}
