// This node's key, its names and where it listens: from the --fed-* flags, or from the folder that pairing keeps.
import { createPrivateKey, X509Certificate } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { hostname, userInfo } from 'node:os'
import { dirname, join } from 'node:path'
import { makeCertificate } from '../../platform/certificate.js'
import { nodeFolderOf } from '../../platform/locations.js'
import { syncFolder, writeWholeFile } from '../../platform/whole-file.js'
import { check } from '../../wire/validate.js'
import type { NodeSettings } from '../../wire/types.js'
import type { FederationOptions, ListenAddress } from '../options.js'
import { parseObject } from '../requests.js'
import { explained, PeersFile } from './peers-file.js'
import { nodeNameOf, pinOf, readCertificate } from './pins.js'

/** A certificate and its key, in PEM. */
export interface TlsIdentity {
  cert: string
  key: string
}

export interface NodeKey {
  tls: TlsIdentity
  pin: string
  name: string
}

/** What pairing keeps for the node whose database is at `dbPath`, with symlinks resolved. */
export function nodeFilesOf(dbPath: string): Record<'folder' | 'key' | 'peers' | 'settings', string> {
  const folder = nodeFolderOf(dbPath)
  return {
    folder,
    key: join(folder, 'key.pem'),
    peers: join(folder, 'peers.json'),
    settings: join(folder, 'node.json'),
  }
}

function keyOf(certificate: X509Certificate, key: string): NodeKey {
  if (!certificate.checkPrivateKey(createPrivateKey(key))) throw new Error('it is not the key of --fed-cert')
  const pin = pinOf(certificate)
  return { tls: { cert: certificate.toString(), key }, pin, name: nodeNameOf(pin) }
}

/** Checks the files that the flags name, and gives the key. */
export function loadFederation({ certFile, keyFile, peersFile }: FederationOptions): NodeKey {
  const certificate = explained('--fed-cert', () => readCertificate(certFile))
  const key = explained(`--fed-key ${keyFile}`, () => keyOf(certificate, readFileSync(keyFile, 'utf8')))
  if (peersFile !== undefined) new PeersFile(peersFile, true).read(key.name)
  return key
}

function readIfThere<T>(path: string, parse: (bytes: Buffer) => T): T | undefined {
  return existsSync(path) ? explained(path, () => parse(readFileSync(path))) : undefined
}

export class OwnNode {
  readonly files: ReturnType<typeof nodeFilesOf>
  readonly peersFile: PeersFile
  /** Undefined until the first pairing, unless the flags give one. */
  key: NodeKey | undefined
  #settings: NodeSettings
  #candidate: Promise<NodeKey> | undefined
  #keyless: { user: string; name: string } | undefined

  constructor(dbPath: string, given: { key?: NodeKey; peersFile?: string }) {
    const files = (this.files = nodeFilesOf(dbPath))
    this.peersFile = new PeersFile(given.peersFile ?? files.peers, given.peersFile !== undefined)
    this.key = given.key ?? readIfThere(files.key, (pem) => keyOf(new X509Certificate(pem), pem.toString()))
    this.#settings = readIfThere(files.settings, (bytes) =>
      check('NodeSettings', parseObject(bytes, 'it')),
    ) ?? {
      listen: [],
      former_names: [],
    }
  }

  get name(): string {
    return this.key?.name ?? this.#withoutKey().name
  }

  get user(): string {
    return this.key?.name ?? this.#withoutKey().user
  }

  get listen(): readonly ListenAddress[] {
    return this.#settings.listen
  }

  /** Whether addresses that were handed out before the node had its key can have this name. */
  wasNamed(name: string): boolean {
    if (this.#settings.former_names.includes(name)) return true
    try {
      return name === this.#withoutKey().name
    } catch {
      // A user who has no account has never run a node without a key.
      return false
    }
  }

  /** The node's key. If it has none, a new one, which is not kept until `adopt`. */
  async keyForPairing(): Promise<NodeKey> {
    this.#candidate ??= this.key
      ? Promise.resolve(this.key)
      : makeCertificate('xmsg.invalid').then(({ cert, key }) => keyOf(new X509Certificate(cert), key))
    return this.#candidate
  }

  /** Makes the folder, and keeps `key` there if the node has none yet. That renames the node. */
  async adopt(key: NodeKey): Promise<void> {
    if (await mkdir(this.files.folder, { recursive: true, mode: 0o700 }))
      await syncFolder(dirname(this.files.folder))
    if (this.key) return
    await this.#save({ former_names: [...new Set([...this.#settings.former_names, this.name])] })
    await writeWholeFile(this.files.key, `${key.tls.key.trim()}\n${key.tls.cert}`, { mode: 0o600 })
    this.key = key
  }

  saveListen(listen: ListenAddress[]): Promise<void> {
    return this.#save({ listen })
  }

  async #save(change: Partial<NodeSettings>): Promise<void> {
    const settings = { ...this.#settings, ...change }
    await writeWholeFile(this.files.settings, `${JSON.stringify(settings, null, 2)}\n`, {
      replace: true,
      mode: 0o600,
    })
    this.#settings = settings
  }

  #withoutKey(): { user: string; name: string } {
    if (this.#keyless) return this.#keyless
    const { username } = userInfo()
    return (this.#keyless = { user: username, name: `${username}.${hostname().split('.')[0]}` })
  }
}
