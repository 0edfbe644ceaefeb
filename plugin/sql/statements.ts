import type { Database, Statement } from 'better-sqlite3'

export type Statements = <Row = unknown>(source: string) => Statement<unknown[], Row>

/** Prepares each statement once, so that SQL can stand where it is used. */
export function statements(db: Database): Statements {
  const prepared = new Map<string, Statement>()
  return <Row>(source: string) => {
    if (!prepared.has(source)) prepared.set(source, db.prepare(source))
    return prepared.get(source) as Statement<unknown[], Row>
  }
}
