// Finds the tables of a node, and describes them.
import { counted } from '../../utilities/counted.js'
import { cutToBytes } from '../../utilities/utf8.js'
import type { Database, Node, Table, TextRequest, ViewedFile } from '../tree.js'
import { nameInSql } from './wording.js'

const MAX_ROW_BYTES = 600

/** Undefined for a node that can have no tables. */
export async function databaseOf(
  file: ViewedFile,
  node: Node,
  request?: TextRequest,
): Promise<Database | undefined> {
  if (node.database) return node.database(request)
  if (node.holds !== 'sheet') return undefined
  return (await import('./sheets.js')).databaseOfSheets(file, await node.children!())
}

/** Its name and size, and its columns with their types. */
export function tableLine({ name, rows, columns }: Table): string {
  const typed = columns.map(({ name, type }) => `${nameInSql(name)} ${type}`.trimEnd())
  const head =
    rows === undefined ? `View ${nameInSql(name)}` : `Table ${nameInSql(name)}, ${counted(rows, 'row')}`
  return `${head}: ${typed.join(', ')}`
}

export function tableLines(table: Table): string[] {
  const cut = (row: string): string =>
    Buffer.byteLength(row) > MAX_ROW_BYTES ? `${cutToBytes(row, MAX_ROW_BYTES)}…` : row
  return [tableLine(table), ...table.firstRows.map((row) => cut(row.replace(/\r\n?|\n/g, '\\n')))]
}

/** Where there are several tables, the notes on one follow its name. */
export function notesOn({ tables, notes }: Database, chosen = tables): string[] {
  const named = ({ name, notes: [first, ...rest] }: Table): string[] =>
    first === undefined ? [] : [tables.length > 1 ? `In ${nameInSql(name)}: ${first}` : first, ...rest]
  return [...notes, ...chosen.flatMap(named)]
}
