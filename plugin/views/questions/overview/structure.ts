// The overview of a file that has tables, or a structure that its format can survey.
import type { Opened } from '../../results.js'
import { databaseOf, notesOn, tableLines } from '../../tables/index.js'
import { clipped, counted, type Draft, layOut, shareOf } from '../../text/layout.js'
import type { Room } from '../../text/page.js'
import { type Node, type Section, type Table, type TextRequest, Unreadable } from '../../tree.js'

const MAX_COLUMNS_BYTES = 2500
const MAX_NOTES_BYTES = 700

export function hasTables(node: Node): boolean {
  return (node.database !== undefined && !node.mayBeProse) || node.holds === 'sheet'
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

async function tablesOf(
  { file, node }: Opened,
  request: TextRequest,
): Promise<{ sections: Section[]; notes: string[] }> {
  try {
    const database = (await databaseOf(file, node, request))!
    return {
      sections: database.tables.map(tableSection),
      notes: ['Ask query_attachment for totals or rows, in SQL.', ...firstNotes(notesOn(database))],
    }
  } catch (error) {
    if (!(error instanceof Unreadable) || !node.text) throw error
    return { sections: [], notes: [`It could not be read as a table. ${error.message}`] }
  }
}

/** It has no lines if the file has neither. */
export async function structureOverview(
  opened: Opened,
  request: TextRequest,
  room: Room,
): Promise<Draft & { isLog?: boolean }> {
  const { node } = opened
  const survey = await node.survey?.(request)
  const isSurveyed = survey?.isLog || Boolean(survey?.sections.length)
  const tables = !isSurveyed && hasTables(node) ? await tablesOf(opened, request) : undefined
  const sections = [...(survey?.sections ?? []), ...(tables?.sections ?? [])]
  return {
    lines: layOut(sections, survey?.isLog ? shareOf(room, 0.2) : room),
    notes: [
      ...(survey?.notes ?? []),
      isSurveyed && hasTables(node) && 'To count or sum its records, call query_attachment.',
      ...(tables?.notes ?? []),
    ],
    isLog: survey?.isLog,
  }
}
