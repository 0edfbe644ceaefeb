import { TokenBucket } from '../../utilities/token-bucket.js'
import { XmsgError } from '../../wire/errors.js'

/** Takes a turn for one key, such as a peer's name, or throws `rate_limited`. */
export type Rate = (key: string) => void

/** So many turns a minute for each key. `who` and `what` are for the refusal: "a peer", "messages". */
export function perMinute(who: string, turns: number, what: string): Rate {
  const buckets = new Map<string, TokenBucket>()
  return (key) => {
    for (const [other, bucket] of buckets) if (bucket.isFull) buckets.delete(other)
    if (!buckets.has(key)) buckets.set(key, TokenBucket.perMinute(turns))
    if (buckets.get(key)!.take()) return
    throw new XmsgError('rate_limited', `${who} may send ${turns} ${what} a minute; try again later`)
  }
}
