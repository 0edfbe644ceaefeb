import type { Registration } from '../contract.js'
import type { Core } from './core.js'
import { Directory } from './directory.js'
import { Credentials } from './identity/credentials.js'
import { ProcessRegistry } from './identity/processes.js'
import { Tokens } from './identity/tokens.js'
import { ItemFields } from './messaging/item-fields.js'
import { Mailbox, type Offers } from './messaging/mailbox.js'
import { MessageStore } from './messaging/message-store.js'
import { Messenger } from './messaging/messenger.js'
import { Waiters } from './messaging/waiters.js'
import { operationsOf } from './operations/table.js'
import type { HostParts } from './parts.js'
import { PeerNetwork } from './peers/network.js'
import type { PeerTable } from './peers/table.js'

export function assemble(
  core: Core,
  registrations: readonly Registration[],
  peers: PeerTable,
  services: Record<string, string>,
): HostParts {
  const waiters = new Waiters()
  const offers: Offers = new Set()
  const directory = new Directory(core)
  const fields = new ItemFields(registrations.flatMap(({ field }) => field ?? []))
  const messages = new MessageStore(core, directory, fields, waiters)
  const network = new PeerNetwork({
    core,
    table: peers,
    directory,
    fields,
    messages,
    pluginRoutes: registrations.flatMap(({ peerRoutes = [] }) => peerRoutes),
    heldCallAnswered: (itemId, call) =>
      registrations.forEach((plugin) => plugin.heldCallAnswered?.(itemId, call)),
  })
  const operations = operationsOf(registrations)
  const openMailbox: HostParts['openMailbox'] = ({ repeats }) => new Mailbox(core, waiters, offers, repeats)
  return {
    core,
    processes: new ProcessRegistry(),
    credentials: new Credentials(directory),
    tokens: new Tokens(core, directory, () => openMailbox({ repeats: true })),
    directory,
    waiters,
    fields,
    messages,
    network,
    messenger: new Messenger(core, fields, messages, network.courier),
    services: new Map(Object.entries(services)),
    operations,
    actions: new Map(
      operations.flatMap((operation) => (operation.action ? [[operation.action, operation]] : [])),
    ),
    plugins: {
      routes: registrations.flatMap(({ routes = [] }) => routes),
      health: registrations.flatMap((registration) => registration.health?.bind(registration) ?? []),
      helloFields: Object.fromEntries(
        registrations.flatMap(({ helloFields = {} }) => Object.entries(helloFields)),
      ),
    },
    openMailbox,
  }
}
