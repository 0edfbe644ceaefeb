// Apart from the other checks, since the tables of media types would slow the start of `mcp`.
import { checkText } from '../argument-checks.js'
import { inferMediaType } from '../wire/infer-media-type.js'
import { normaliseMediaType } from '../wire/media-types.js'
import { normaliseName } from '../wire/names.js'
import type { FileRecord } from './types.js'

export type Naming = Pick<FileRecord, 'name' | 'mediaType'>

export function parseNaming(givenName: unknown, mediaType?: unknown): Naming {
  const name = normaliseName(checkText('name', givenName))
  return { name, mediaType: normaliseMediaType(checkText('mediaType', mediaType || inferMediaType(name))) }
}
