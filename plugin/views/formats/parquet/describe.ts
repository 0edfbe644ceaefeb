import { messageOf } from '../../../utilities/thrown.js'
import { withConnection } from '../../tables/duckdb/connection.js'
import { describe, type Described } from '../../tables/duckdb/stored.js'

export function describeFile(path: string): Promise<Described> {
  return withConnection((connection) =>
    describe(connection, path).catch((error: unknown) => {
      throw new Error(messageOf(error).replaceAll(path, 'file'))
    }),
  )
}
