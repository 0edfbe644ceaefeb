import { CONTRACT_VERSION, type Host, type Peers } from '../contract.js'
import type { Core } from './core.js'
import type { OpenDatabase } from './database/open.js'
import { contractItemOf } from './messaging/wire-forms.js'

/** The host's side of the contract: what a plugin is given when it is mounted. */
export function lend(core: Core, { db }: OpenDatabase, peers: Peers): Host {
  const { maxBodyBytes, replyTtlSeconds, idempotencyTtlSeconds } = core.settings
  return {
    contract: CONTRACT_VERSION,
    db,
    log: core.log,
    limits: { maxBodyBytes, replyTtlSeconds, idempotencyTtlSeconds },
    protectedPaths: core.protectedPaths,
    methods: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
    peers,
    stopping: core.stopping,
    now: core.now,
    item(id) {
      const item = core.items.get(id)
      return item && contractItemOf(item, core.node)
    },
    write: (work, options) => core.writer.write(work, options),
    writeBulk: (work, options) => core.writer.writeBulk(work, options),
    afterCommit: (run) => core.writer.afterCommit(run),
  }
}
