// Who may read and attach what. A hash alone grants nothing, and no answer tells whether its bytes exist.
import type { Item, Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { Context } from '../context.js'
import { fileAt, filesOfItem } from './item-files.js'
import type { ItemFile } from '../store/files.js'
import type { StagedFile } from '../store/staging.js'

/** A file that a principal may read by its hash and attach: the file of an item, or one that it has staged. */
export type HeldFile = ItemFile | StagedFile

export function identified(caller: Principal | undefined): Principal {
  if (!caller) throw new XmsgError('denied', 'an anonymous caller may not list files or read them by hash')
  return caller
}

export function isParty({ sender, recipient }: Item, caller: Principal | undefined): boolean {
  return caller !== undefined && (caller.id === sender.id || caller.id === recipient.id)
}

function unknownItem(): XmsgError {
  return new XmsgError('not_found', 'no message has this id, or it has expired')
}

/** A message is open to its two parties; a reply, to whoever holds its id. */
export function readableItem({ host }: Context, caller: Principal | undefined, id: string): Item {
  const item = host.item(id)
  if (!item) throw unknownItem()
  if (item.kind === 'message' && !isParty(item, caller)) {
    throw new XmsgError('denied', 'only the sender and the recipient of a message may read its files')
  }
  return item
}

/** A live item to which the caller is an identified party. `purpose` ends the sentence that refuses anyone else. */
export function ownItem(
  { host }: Context,
  caller: Principal | undefined,
  id: string,
  purpose: string,
): { item: Item; party: Principal } {
  const item = host.item(id)
  if (!item || item.expiresAt <= host.now()) throw unknownItem()
  if (!caller || caller.anonymous) {
    throw new XmsgError(
      'denied',
      `an anonymous caller can't show that a message is its own, so may not ${purpose}`,
    )
  }
  if (!isParty(item, caller)) {
    throw new XmsgError('denied', `only the sender and the recipient of a message may ${purpose}`)
  }
  return { item, party: caller }
}

export function checkLive({ host }: Context, expiresAt: number): void {
  if (expiresAt <= host.now())
    throw new XmsgError('gone', 'the file has expired with its message; ask for it to be sent again')
}

/** From the caller's newest item that carries the hash, else as it staged it, else from a reply that it has read. */
export function heldFile({ host, store }: Context, caller: Principal, sha256: string): HeldFile | undefined {
  const now = host.now()
  // Anyone can claim an anonymous sender's name, so having sent a file gives that name no hold on it.
  const carried = caller.anonymous ? undefined : store.files.carried(caller, sha256, now)
  return carried ?? store.staging.find(caller, sha256, now) ?? store.files.granted(caller, sha256, now)
}

/** As `heldFile`, but throws `not_found`. */
export function fileByHash(context: Context, caller: Principal, sha256: string): HeldFile {
  const file = heldFile(context, caller, sha256)
  if (file) return file
  throw new XmsgError(
    'not_found',
    `${sha256} is neither staged by the caller nor in a live message of the caller's; attach the file first`,
  )
}

/** For an index at which an item has no file to read: either it never had one, or that was revoked. */
function refuseMissing(context: Context, id: string, index: number): never {
  const file = fileAt(filesOfItem(context, id), index)
  if (file.state === 'revoked' && file.peer_said === 'gone') {
    throw new XmsgError(
      'gone',
      'the file was revoked or had expired on the node that sent it, before it could be fetched',
    )
  }
  throw new XmsgError(
    'gone',
    "the file was revoked by the message's sender or recipient, and can no longer be read",
  )
}

/** A file of an item that the caller may read. One that may be arriving from another node has to be waited for first. */
export function fileOf(context: Context, { id }: Item, index: number): ItemFile {
  const file = context.store.files.at(id, index) ?? refuseMissing(context, id, index)
  checkLive(context, file.expires_at)
  return file
}
