// Finds the file that a read names. Each function hands it to `use` in the turn in which it was found, before any sweep
// or revoke can take its bytes, and gives undefined for a file that is still arriving after the wait.
import type { Principal } from '../../contract.js'
import { toXmsgError } from '../../wire/errors.js'
import { fileByHash, fileOf, type HeldFile, heldFile, isParty, readableItem } from '../reading/access.js'
import type { Context } from '../context.js'
import { staysArriving } from '../remote/waiting.js'
import type { ItemFile } from '../store/files.js'

export async function withFileByHash<T>(
  context: Context,
  caller: Principal,
  sha256: string,
  use: (file: HeldFile) => T,
): Promise<T | undefined> {
  const file = heldFile(context, caller, sha256)
  if (!file && (await staysArriving(context, caller, { sha256 }))) return undefined
  return use(file ?? fileByHash(context, caller, sha256))
}

/** An identified outsider who reads a reply's file is granted permission to attach it, as a party already may. */
export async function withFileByIndex<T>(
  context: Context,
  caller: Principal | undefined,
  place: { message_id: string; index: number },
  use: (file: HeldFile) => T,
): Promise<T | undefined> {
  const { host, store } = context
  const item = readableItem(context, caller, place.message_id)
  if (item.peer?.direction === 'from' && (await staysArriving(context, caller, place))) return undefined
  // With its sender, so that noting the read need not look the item up again.
  const find = (): ItemFile => Object.assign(fileOf(context, item, place.index), { sender: item.sender })
  const file = find()
  if (!caller || isParty(item, caller)) return use(file)
  const until = Math.min(host.now() + host.limits.idempotencyTtlSeconds, item.expiresAt)
  if (store.files.grantedUntil(caller, file) >= until) return use(file)
  await host
    .write(() => store.files.grant(caller, find(), until))
    .catch((error: unknown) => {
      // Files still read on a full disk; only the permission to attach is lost.
      if (toXmsgError(error).code !== 'storage_full') throw error
    })
  return use(find())
}
