import type { Principal } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import type { Storage } from '../storage.js'
import { accountOf, WHOLE_STORE } from '../store/staging.js'

export function checkSize({ settings }: Storage, size: number): void {
  if (size > settings.maxAttachmentBytes) {
    throw new XmsgError(
      'payload_too_large',
      `the file is larger than --max-attachment-bytes (${settings.maxAttachmentBytes} bytes)`,
    )
  }
}

/** Making one notes the shortage, for the owner's `health`. */
export class StoreFull extends XmsgError {
  constructor({ host, settings, shortage }: Storage, wanted: number) {
    super(
      'storage_full',
      `the store would pass --max-store-bytes (${settings.maxStoreBytes} bytes); wait for files to expire, or raise it`,
    )
    Object.assign(shortage, { at: host.now(), bytes: wanted })
  }
}

/**
 * Gives `storage_full` if a quota is passed, or would be by `more` bytes.
 * `allowance` gives the bytes by which a quota may be exceeded for now. It is called only when one is exceeded.
 */
export function lackOfRoom(
  storage: Storage,
  caller: Principal,
  more = 0,
  allowance = (): number => 0,
): XmsgError | undefined {
  const { settings, store } = storage
  const passes = (account: string, quota: number): boolean => {
    const excess = store.staging.usage(account) + more - quota
    return excess > 0 && excess > allowance()
  }
  if (passes(accountOf(caller), settings.maxStagedBytes)) {
    return new XmsgError(
      'storage_full',
      `files that were staged and not sent would pass --max-staged-bytes (${settings.maxStagedBytes} bytes); send them, or wait for them to expire`,
    )
  }
  return passes(WHOLE_STORE, settings.maxStoreBytes) ? new StoreFull(storage, more) : undefined
}

export function checkRoom(...given: Parameters<typeof lackOfRoom>): void {
  const lack = lackOfRoom(...given)
  if (lack) throw lack
}

/** For bytes that are no local caller's. */
export function checkStoreRoom(storage: Storage, more: number): void {
  const { settings, store } = storage
  if (store.staging.usage(WHOLE_STORE) + more > settings.maxStoreBytes) throw new StoreFull(storage, more)
}

/** After a staging. Each is a record, however few its bytes. */
export function checkStagedFiles({ settings, store }: Storage, caller: Principal): void {
  if (store.staging.unsent(accountOf(caller)) <= settings.maxStagedFiles) return
  throw new XmsgError(
    'storage_full',
    `--max-staged-files (${settings.maxStagedFiles}) were staged and not sent; send them, or wait for them to expire`,
  )
}
