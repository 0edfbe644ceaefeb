// The overview of a file that has tables, or a structure that its format can survey.
import { clipped, counted, type Draft, layOut, shareOf } from '../../text/layout.js'
import type { Room } from '../../text/page.js'
import { type Node, type Section, type Table, type TextRequest, Unreadable } from '../../tree.js'

export function hasTables(node: Node): boolean {
  return (node.database !== undefined && !node.mayBeProse) || node.holds === 'sheet'
}

function tableSection({ name, rows, columns, firstRows }: Table): Section {
  return {
    title: `table ${clipped(name, 100)}${rows === undefined ? '' : `: ${counted(rows, 'row')}`}`,
    entries: [
      `columns: ${columns.map(({ name, type }) => `${clipped(name, 60)} ${type}`).join(', ')}`,
      ...firstRows.map((row) => clipped(row, 300)),
    ],
  }
}

async function tablesOf(node: Node, request: TextRequest): Promise<{ sections: Section[]; notes: string[] }> {
  try {
    const { tables } = await node.database!(request)
    const notes = tables.flatMap(({ notes }) => notes)
    return {
      sections: tables.map(tableSection),
      notes: ['Ask query_attachment for totals or rows, in SQL.', ...notes],
    }
  } catch (error) {
    if (!(error instanceof Unreadable) || !node.text) throw error
    return { sections: [], notes: [`It could not be read as a table. ${error.message}`] }
  }
}

/** It has no lines if the file has neither. */
export async function structureOverview(
  node: Node,
  request: TextRequest,
  room: Room,
): Promise<Draft & { isLog?: boolean }> {
  const survey = await node.survey?.(request)
  const isSurveyed = survey?.isLog || Boolean(survey?.sections.length)
  const tables = !isSurveyed && hasTables(node) ? await tablesOf(node, request) : undefined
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
