// Who may read and attach what. A hash alone grants nothing, and no answer tells whether its bytes exist.
import type { Item, Principal } from '../contract.js'
import { toXmsgError, XmsgError } from '../wire/errors.js'
import type { Context } from './context.js'
import type { StoredFile } from './store/stored-file.js'

export function identified(caller: Principal | undefined): Principal {
  if (!caller) throw new XmsgError('denied', 'an anonymous caller may not list files or read them by hash')
  return caller
}

function isParty({ sender, recipient }: Item, caller: Principal | undefined): boolean {
  return caller !== undefined && (caller.id === sender.id || caller.id === recipient.id)
}

/** A message is open to its two parties; a reply, to whoever holds its id. */
export function readableItem({ host }: Context, caller: Principal | undefined, id: string): Item {
  const item = host.item(id)
  if (!item) throw new XmsgError('not_found', 'no message has this id, or it has expired')
  if (item.kind === 'message' && !isParty(item, caller)) {
    throw new XmsgError('denied', 'only the sender and the recipient of a message may read its files')
  }
  return item
}

export function checkLive({ host }: Context, expiresAt: number): void {
  if (expiresAt <= host.now())
    throw new XmsgError('gone', 'the file has expired with its message; ask for it to be sent again')
}

/** The file that `caller` may attach under this hash: from its newest item that carries it, else as staged. */
export function fileByHash({ host, store }: Context, caller: Principal, sha256: string): StoredFile {
  const file =
    store.files.carried(caller, sha256, host.now()) ?? store.staging.find(caller, sha256, host.now())
  if (file) return file
  throw new XmsgError(
    'not_found',
    `${sha256} is neither staged by the caller nor in a live message of the caller's; attach the file first`,
  )
}

/**
 * Finds a file of an item, and hands it to `use` in the same turn, before any sweep can take its bytes.
 * Reading lets an identified caller attach the file, as a party to the item already may.
 */
export async function withItemFile<T>(
  context: Context,
  caller: Principal | undefined,
  { id, index }: { id: string; index: number },
  use: (file: StoredFile) => T,
): Promise<T> {
  const { host, store } = context
  const find = (): { item: Item; file: StoredFile } => {
    const item = readableItem(context, caller, id)
    const file = store.files.at(id, index)
    if (!file) throw new XmsgError('not_found', `the message has no file at index ${index}`)
    checkLive(context, file.expires_at)
    return { item, file }
  }

  const { item, file } = find()
  if (!caller || isParty(item, caller)) return use(file)
  const until = Math.min(host.now() + host.limits.idempotencyTtlSeconds, item.expiresAt)
  if ((store.staging.find(caller, file.sha256, host.now())?.expires_at ?? 0) >= until) return use(file)
  await host
    .write(() => store.staging.stage(caller, find().file, until))
    .catch((error: unknown) => {
      // Files still read on a full disk; only the permission to attach is lost.
      if (toXmsgError(error).code !== 'storage_full') throw error
    })
  return use(find().file)
}
