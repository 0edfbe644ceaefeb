import { duckDatabase, tableHelper } from '../../tables/database.js'
import type { Format } from '../../tree.js'
import { databaseNode } from '../database-node.js'
import type * as jobs from './describe.js'

const DESCRIBE = new URL('./describe.js', import.meta.url)

/** It is queried where it lies. */
export const parquet: Format = {
  name: 'parquet',
  // A text may begin with these letters too, but the page header after them begins with this byte.
  recognises: (head) => head.toString('latin1', 0, 5) === 'PAR1\x15',
  open: (file) =>
    databaseNode('parquet', 'a Parquet file (application/vnd.apache.parquet)', async () => {
      const path = await file.localPath()
      const { details } = await file.keep('parquet', (_path, signal) =>
        tableHelper.callerOf<typeof jobs>(DESCRIBE, signal)('describeFile', path),
      )
      return duckDatabase(file, 'parquet', [{ ...details, name: 't', path }])
    }),
}
