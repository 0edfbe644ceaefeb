import { createPrivateKey } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { messageOf, XmsgError } from '../../wire/errors.js'
import { mismatch } from '../../wire/validate.js'
import type { PeerEntry } from '../../wire/types.js'
import type { FederationOptions } from '../options.js'
import { type JsonObject, parseObject } from '../requests.js'
import { nodeNameOf, pinOf, readCertificate } from './pins.js'

/** The fields by which xmsg sets up hubs, leaves and CA identities. */
const UNSUPPORTED = ['ca', 'identities', 'hub', 'leaf', 'dial', 'from', 'principals', 'targets', 'rules']

export type Permission = NonNullable<PeerEntry['allow']>[number]

export interface PeerConfig {
  nickname: string
  /** The node's real name, from its pin. */
  name: string
  pin: string
  origin: URL
  allow: readonly Permission[]
}

/** This node's certificate and key, in PEM. */
export interface TlsIdentity {
  cert: string
  key: Buffer
}

export interface Federation {
  node: string
  tls: TlsIdentity
  /** As they were at the start. */
  peers: PeerConfig[]
  readPeers(): PeerConfig[]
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
  const { address, pin: given, allow = [] } = entry as PeerEntry
  if (!URL.canParse(`https://${address}`)) throw new Error(`${nickname}: address must be HOST:PORT`)
  const pin = given.slice(-64).toLowerCase()
  return { nickname, name: nodeNameOf(pin), pin, origin: new URL(`https://${address}`), allow }
}

/** xmsg also takes the entries wrapped as `{"peers": {…}}`. An entry that has that nickname is told by its fields. */
function unwrapped(file: JsonObject): JsonObject {
  const { peers, ...others } = file
  const isWrapper =
    typeof peers === 'object' &&
    peers !== null &&
    !Object.values(peers).some((value) => typeof value === 'string')
  if (!isWrapper) return file
  const [beside] = Object.keys(others)
  if (beside !== undefined) throw new Error(`${beside} stands beside "peers"; every entry belongs inside it`)
  return peers as JsonObject
}

function readPeersFile(path: string, ownName: string): PeerConfig[] {
  const peers = Object.entries(unwrapped(parseObject(readFileSync(path), 'it'))).map(([nickname, entry]) =>
    parsePeer(nickname, entry),
  )
  const owners = new Map([[ownName, 'this node']])
  for (const { nickname, name } of peers) {
    for (const word of new Set([name, nickname])) {
      if (owners.has(word)) throw new Error(`${nickname} has the same pin or name as ${owners.get(word)}`)
      owners.set(word, nickname)
    }
  }
  return peers
}

function explained<T>(subject: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw new XmsgError('bad_request', `${subject}: ${messageOf(error)}`, { cause: error })
  }
}

export function loadFederation({ certFile, keyFile, peersFile }: FederationOptions): Federation {
  const certificate = explained('--fed-cert', () => readCertificate(certFile))
  const key = explained(`--fed-key ${keyFile}`, () => {
    const pem = readFileSync(keyFile)
    if (!certificate.checkPrivateKey(createPrivateKey(pem)))
      throw new Error('it is not the key of --fed-cert')
    return pem
  })
  const node = nodeNameOf(pinOf(certificate))
  const readPeers = (): PeerConfig[] =>
    peersFile === undefined
      ? []
      : explained(`--peers-file ${peersFile}`, () => readPeersFile(peersFile, node))
  return { node, tls: { cert: certificate.toString(), key }, peers: readPeers(), readPeers }
}
