import { openClient } from './client.js'
import type { Client, ConnectOptions } from './types.js'

export { XmsgError } from '../wire/errors.js'
export type { Entry } from '../outgoing/entries.js'
export type { StagedFile } from '../outgoing/stage.js'
export type { Ref } from '../wire/types.js'
export type {
  Arrival,
  AttachInput,
  Client,
  ConnectOptions,
  Content,
  Copy,
  Download,
  Feature,
  FileAddress,
  Identity,
  Message,
  Sent,
  StagingOptions,
} from './types.js'

/** Connects to the daemon as one agent. A process may hold any number of clients. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const client = await openClient(options)
  if (client.identity.registered) return client
  // Only `list` tells an enclosing session's node and label. It also asks every peer, so the commands skip this.
  const id = client.identity.address
  try {
    const self = (await client.list()).recipients.find(({ address }) => address.startsWith(`${id}@`))
    return { ...client, identity: { address: self?.address ?? id, label: self?.label, registered: false } }
  } catch (error) {
    await client.close()
    throw error
  }
}
