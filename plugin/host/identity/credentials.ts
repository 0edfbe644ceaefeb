import type { Directory } from '../directory.js'
import type { Party } from '../parties.js'
import { hashOfSecret, newSecret } from './secrets.js'

/** The credentials of the connections on register.sock that asked for one. They are never stored. */
export class Credentials {
  readonly #parties = new Map<string, Party>()

  constructor(private readonly directory: Directory) {}

  /** The credential stands for `party` until `withdraw` is called. */
  issue(party: Party): { credential: string; withdraw: () => void } {
    const credential = newSecret()
    const key = hashOfSecret(credential)
    this.#parties.set(key, party)
    return { credential, withdraw: () => void this.#parties.delete(key) }
  }

  /** Undefined too once another holder of the address has released it. */
  partyOf(credential: string): Party | undefined {
    const party = this.#parties.get(hashOfSecret(credential))
    return party && this.directory.accepts(party) ? party : undefined
  }
}
