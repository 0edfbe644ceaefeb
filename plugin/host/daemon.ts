import type { Action, Registration, Route } from '../contract.js'
import { Callers } from './callers.js'
import type { Core } from './core.js'
import { Directory } from './directory.js'
import { ItemFields } from './messaging/item-fields.js'
import { Mailbox, type Offers } from './messaging/mailbox.js'
import { Messenger } from './messaging/messenger.js'
import { Post } from './messaging/post.js'
import { Waiters } from './messaging/waiters.js'
import { Outbox } from './peers/outbox.js'
import type { Peer } from './peers/peer.js'

/** The host's parts, as its transports use them. */
export interface Daemon {
  core: Core
  callers: Callers
  directory: Directory
  fields: ItemFields
  post: Post
  messenger: Messenger
  outbox: Outbox
  services: ReadonlyMap<string, string>
  plugins: { actions: ReadonlyMap<string, Action>; routes: Route[]; helloFields: Record<string, unknown> }
  openMailbox(options: { repeats: boolean }): Mailbox
}

export function assemble(
  core: Core,
  registrations: readonly Registration[],
  peers: readonly Peer[],
  services: Record<string, string>,
): Daemon {
  const waiters = new Waiters()
  const offers: Offers = new Set()
  const directory = new Directory(core)
  const fields = new ItemFields(registrations.flatMap(({ field }) => field ?? []))
  const post = new Post(core, directory, fields, waiters)
  const outbox = new Outbox(core, peers)
  return {
    core,
    callers: new Callers(),
    directory,
    fields,
    post,
    outbox,
    messenger: new Messenger(core, fields, post, outbox),
    services: new Map(Object.entries(services)),
    plugins: {
      actions: new Map(registrations.flatMap(({ actions = {} }) => Object.entries(actions))),
      routes: registrations.flatMap(({ routes = [] }) => routes),
      helloFields: Object.fromEntries(
        registrations.flatMap(({ helloFields = {} }) => Object.entries(helloFields)),
      ),
    },
    openMailbox: ({ repeats }) => new Mailbox(core, waiters, offers, repeats),
  }
}
