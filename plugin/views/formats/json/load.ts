// Stores JSON records as a table, with a column for each key.
import { distinctNames } from '../../tables/database.js'
import { Column, type Filled } from '../../tables/reading/column.js'
import { firstOf, readGrid, renamedNote } from '../../tables/reading/grid.js'
import { checkWidth, loadRows, type Plan } from '../../tables/reading/load.js'
import type { TextLoader } from '../../tables/text-tables.js'
import { literal, nameInSql } from '../../tables/wording.js'
import { type Cell, Unreadable } from '../../tree.js'
import { NestedType } from './nested.js'
import { isObject, type JsonObject, type Records, recordsIn } from './records.js'

interface Table<Value> {
  columns: Plan<Value>[]
  rows: Iterable<(Value | null)[]>
  notes: string[]
}

/** What has been seen under one key. */
interface Field {
  scalars: Column
  nested: NestedType
  isNested: boolean
  hasScalars: boolean
  hasTexts: boolean
}

const asRecord = (value: unknown): JsonObject => (isObject(value) ? value : { value })

function planOf(
  { scalars, nested, isNested, hasScalars, hasTexts }: Field,
  name: string,
): Omit<Plan<unknown>, 'name' | 'index'> & { notes: string[] } {
  if (isNested) {
    const structure = hasScalars ? 'JSON' : nested.structure
    const convert = (column: string): string =>
      structure === 'JSON'
        ? `${column}::JSON`
        : `json_transform(${column}, ${literal(JSON.stringify(structure))})`
    return { type: 'VARCHAR', spell: (value) => JSON.stringify(value), convert, notes: [] }
  }
  const { type, spell, notes } = scalars.settle(name, false)
  const wereTexts = hasTexts && /INT|DECIMAL|DOUBLE/.test(type)
  return {
    type,
    spell: (value) => spell(value as Filled),
    notes: [...(wereTexts ? [`In ${nameInSql(name)}, digits in quotes are read as numbers.`] : []), ...notes],
  }
}

function tableOfObjects(records: Records): Table<unknown> {
  const fields = new Map<string, Field>()
  for (const [place, value] of records.all()) {
    const record = asRecord(value)
    for (const key in record) {
      let field = fields.get(key)
      if (!field) {
        field = {
          scalars: new Column(records.unit),
          nested: new NestedType(),
          isNested: false,
          hasScalars: false,
          hasTexts: false,
        }
        checkWidth(fields.set(key, field).size)
      }
      const cell = record[key]
      if (cell === null) continue
      if (typeof cell === 'object') {
        field.isNested = true
        field.nested.add(cell)
        continue
      }
      field.scalars.add(cell as Filled, place)
      field.hasScalars = true
      // A longer one may have been quoted only to keep its digits.
      field.hasTexts ||= typeof cell === 'string' && cell.length < 16 && /\d/.test(cell)
    }
  }
  const keys = [...fields.keys()]
  const names = distinctNames(keys, 'column')
  const columns = [...fields.values()].map((field, index) => ({
    name: names[index]!,
    index,
    ...planOf(field, names[index]!),
  }))
  const renamed = names.filter((name, index) => name !== keys[index])
  function* rows(): Generator<unknown[]> {
    for (const [, value] of records.all()) {
      const record = asRecord(value)
      yield keys.map((key) => (Object.hasOwn(record, key) ? record[key] : null))
    }
  }
  return { columns, rows: rows(), notes: [...renamedNote(renamed), ...columns.flatMap(({ notes }) => notes)] }
}

/** Lists of plain values are rows, as in a CSV. */
function tableOfLists(records: Records): Table<Filled> | undefined {
  const cellOf = (value: unknown): Cell =>
    typeof value === 'object' && value ? JSON.stringify(value) : (value as Cell)
  return readGrid({
    unit: 'row',
    *rows() {
      for (const [place, value] of records.all()) yield { place, cells: [value].flat().map(cellOf) }
    },
  })
}

export const load: TextLoader['load'] = async (text, path, index) => {
  const all = recordsIn(text)
  const records = all[index]!
  const [, first] = firstOf(records.all(), 1)[0] ?? []
  const isGrid = Array.isArray(first) && !first.some(isObject)
  const found = (isGrid ? tableOfLists(records) : tableOfObjects(records)) as Table<unknown> | undefined
  if (!found?.columns.length)
    throw new Unreadable('It holds no table: it is empty, or has no record with a key.')
  const names = distinctNames(
    all.map(({ name }, at) => (at > 0 && /^t$/i.test(name) ? 't_2' : name)),
    'list',
  )
  const table = await loadRows(found.columns, found.rows, [...records.notes(), ...found.notes], path)
  return { table, name: names[index]!, count: all.length }
}
