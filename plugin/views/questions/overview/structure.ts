// The overview of a file that has tables, or a structure that its format can survey.
import type { Opened } from '../../results.js'
import { databaseOf, notesOn, tableLines } from '../../tables/index.js'
import { clipped, type Draft, layOut } from '../../brief.js'
import type { Room } from '../../text/excerpt.js'
import { type Node, type Section, type Table, type TextRequest, Unreadable } from '../../tree.js'

const MAX_COLUMNS_BYTES = 2500
const MAX_NOTES_BYTES = 700
const OFFER_QUERY = 'For totals or rows, call query_attachment.'

function hasTables(node: Node): boolean {
  return node.database !== undefined || node.holds === 'sheet'
}

function tableSection(table: Table): Section {
  const [columns, ...rows] = tableLines(table)
  return { title: clipped(columns!, MAX_COLUMNS_BYTES), entries: rows.map((row) => clipped(row, 300)) }
}

function firstNotes(notes: string[]): string[] {
  let bytes = 0
  const first = notes.filter((note) => (bytes += note.length) <= MAX_NOTES_BYTES)
  return first.length < notes.length ? [...first, 'A query says more on how its table was read.'] : notes
}

export async function tablesOverview(
  { file, node }: Opened,
  request: TextRequest,
  room: Room,
): Promise<Draft> {
  const database = (await databaseOf(file, node, request))!
  if (database.tables.length === 0) throw new Unreadable('It has no tables.')
  return {
    lines: layOut(database.tables.map(tableSection), room),
    advice: OFFER_QUERY,
    notes: firstNotes(notesOn(database)),
  }
}

/** For a file that has a text to fall back on. It has no lines if the file has no structure after all. */
export async function structureOverview(opened: Opened, request: TextRequest, room: Room): Promise<Draft> {
  const { node } = opened
  const { sections = [], notes = [], isLog } = (await node.survey?.(request)) ?? {}
  if (sections.length > 0) {
    const readOn = 'Read on with the lines ("N-") or the offset that begins an entry, and a length.'
    return {
      lines: layOut(sections, room),
      advice: hasTables(node) ? `${readOn} ${OFFER_QUERY}` : readOn,
      notes,
    }
  }
  if (isLog || !hasTables(node)) return { lines: [], notes }
  try {
    const tables = await tablesOverview(opened, request, room)
    return { ...tables, notes: [...notes, ...tables.notes] }
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    return { lines: [], notes: [...notes, `It could not be read as a table. ${error.message}`] }
  }
}
