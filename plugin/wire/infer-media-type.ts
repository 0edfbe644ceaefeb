import otherTypes from 'mime/types/other.js'
import standardTypes from 'mime/types/standard.js'
import { DEFAULT_MEDIA_TYPE } from './media-types.js'

const TABLES: Record<string, string[]>[] = [standardTypes, otherTypes]

/** Source files, which the registry does not know or gives to other formats (`.ts` to MPEG streams). */
const SOURCE_CODE = /\.(tsx?|[cm]ts|rs|py|go|rb|diff|patch)$/i

/** The media type that a file's name suggests. It scans mime's tables: making its maps would slow every `send`. */
export function inferMediaType(name: string): string {
  if (SOURCE_CODE.test(name)) return 'text/plain'
  const extension = /\.(\w[\w-]*)$/.exec(name)?.[1]?.toLowerCase()
  if (extension === undefined) return DEFAULT_MEDIA_TYPE
  for (const table of TABLES) {
    for (const type in table) if (table[type]!.includes(extension)) return type
  }
  return DEFAULT_MEDIA_TYPE
}
