import { check } from '../../wire/validate.js'
import type { Operation } from '../parts.js'

/** An action that only the owner may call. It has no route, so it is out of reach of tokens, peers and TCP. */
export function forOwner(action: string, run: Operation['run']): Operation {
  return {
    action,
    run(parts, call) {
      const { owner_secret, ...fields } = call.fields
      parts.core.checkOwner(owner_secret)
      return run(parts, { ...call, fields, check: (name) => check(name, fields) })
    },
  }
}
