import { type Database, type Node, Unreadable } from '../tree.js'

/** A binary file that holds only tables. `what` is such as "a SQLite database". */
export function databaseNode(name: string, what: string, database: () => Promise<Database>): Node {
  const noText = `It is ${what}, which has no text. Call query_attachment, first without sql to see its tables.`
  return { kind: 'document', name, text: () => Promise.reject(new Unreadable(noText)), database }
}
