import { XmsgError } from './errors.js'

export const DEFAULT_MEDIA_TYPE = 'application/octet-stream'

const MAX_BYTES = 127
const TYPE_AND_SUBTYPE = /^[\w!#$%&'*+.^`|~-]+\/[\w!#$%&'*+.^`|~-]+$/

/** A media type as Refs carry it: `type/subtype` in lower case, without parameters. */
export function normaliseMediaType(given: string = DEFAULT_MEDIA_TYPE): string {
  const [essence = ''] = given.split(';', 1)
  const type = essence.trim()
  if (type.length > MAX_BYTES)
    throw new XmsgError('bad_request', `media_type is longer than ${MAX_BYTES} bytes`)
  if (!TYPE_AND_SUBTYPE.test(type)) {
    throw new XmsgError('bad_request', `media_type ${JSON.stringify(type)} is not of the form type/subtype`)
  }
  return type.toLowerCase()
}
