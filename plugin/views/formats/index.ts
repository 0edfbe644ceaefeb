import type { Format } from '../tree.js'
import { csv } from './csv/index.js'
import { docx } from './docx/index.js'
import { gzip } from './gzip.js'
import { IMAGE_FORMATS } from './images/index.js'
import { json } from './json/index.js'
import { markdown } from './markdown-file.js'
import { ole } from './ole.js'
import { PACKED_FORMATS } from './packed/index.js'
import { parquet } from './parquet/index.js'
import { patch } from './patch.js'
import { pdf } from './pdf/index.js'
import { pptx } from './pptx/index.js'
import { RENDERED_FORMATS } from './rendered/index.js'
import { sourceCode } from './source-code.js'
import { sqlite } from './sqlite/index.js'
import { tar } from './tar.js'
import { xlsx } from './xlsx/index.js'
import { xml } from './xml/index.js'
import { zip } from './zip.js'

/** A file has the first format that recognises it. */
export const FORMATS: Format[] = [
  // It begins with its first member's name, which may look like any signature.
  tar,
  pdf,
  docx,
  pptx,
  xlsx,
  ole,
  ...IMAGE_FORMATS,
  zip,
  parquet,
  sqlite,
  gzip,
  ...PACKED_FORMATS,
  ...RENDERED_FORMATS,
  // A read takes these as plain text.
  markdown,
  sourceCode,
  patch,
  xml,
  json,
  csv,
]
