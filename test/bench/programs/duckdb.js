// Prints the rows of a statement, as a user's own script would.
import { DuckDBConnection } from '@duckdb/node-api'

const connection = await DuckDBConnection.create()
console.log(JSON.stringify((await connection.runAndReadAll(process.argv[2])).getRowsJson()))
