import mime from 'mime'
import { DEFAULT_MEDIA_TYPE } from './media-types.js'

/** Source files, which the registry does not know or gives to other formats (`.ts` to MPEG streams). */
const SOURCE_CODE = /\.(tsx?|[cm]ts|rs|py|go|rb|diff|patch)$/i

/** The media type that a file's name suggests. */
export function inferMediaType(name: string): string {
  if (SOURCE_CODE.test(name)) return 'text/plain'
  return (name.includes('.') ? mime.getType(name) : null) ?? DEFAULT_MEDIA_TYPE
}
