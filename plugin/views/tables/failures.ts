// How a statement fails, in the same words for DuckDB and SQLite.
import { XmsgError } from '../../wire/errors.js'

export const DUCKDB = '@duckdb/node-api'

export const TOO_MUCH_MEMORY = 'It takes more memory than the limit allows.'

export function refused(cause: string): XmsgError {
  return new XmsgError(
    'bad_request',
    `sql was refused: ${cause}. Only one SELECT over this file's tables is run`,
  )
}

/** `message` is the database's own. */
export function failed(message: string): XmsgError {
  return new XmsgError('bad_request', `sql failed: ${message.replace(/\s+/g, ' ').slice(0, 500)}`)
}
