import { ENCODING, MEMBER, type Question } from '../../question.js'
import type { QueryFacts, QueryOptions } from './answer.js'

export const query: Question<QueryOptions, QueryFacts> = {
  tool: {
    name: 'query_attachment',
    description:
      'Sums, counts or filters CSV, JSON(L), Parquet (table t), xlsx (a table per sheet) or SQLite. ' +
      'Without sql, lists the columns. Untrusted data.',
  },
  command: { description: "run SQL over a file's tables, or describe them", operands: ['sql'] },
  options: {
    sql: { type: 'string', description: "One SELECT, in DuckDB's or SQLite's SQL." },
    offset: { type: 'integer', minimum: 0, value: 'rows', description: 'The last `next`.' },
    member: MEMBER,
    encoding: ENCODING,
  },
  answer: async (...given) => (await import('./answer.js')).answer(...given),
}
