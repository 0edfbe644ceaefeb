// What credentials and tokens have in common.
import { hash, randomBytes } from 'node:crypto'
import { XmsgError } from '../../wire/errors.js'

/** Tells our secrets from an `Authorization` header that is meant for a proxy. */
export const SECRET_PREFIX = 'xmsg_'

export function newSecret(): string {
  return SECRET_PREFIX + randomBytes(32).toString('hex')
}

/** Secrets are kept and compared only in this form. */
export function hashOfSecret(secret: string): string {
  return hash('sha256', secret)
}

/** The caller has not shown who it is. Over HTTP this `denied` is 401, not 403. */
export class Unauthenticated extends XmsgError {
  constructor(detail: string) {
    super('denied', detail)
  }

  override get httpStatus(): number {
    return 401
  }
}
