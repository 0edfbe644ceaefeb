import { ENCODING, MEMBER, type Question } from '../../question.js'
import type { OverviewOptions } from './answer.js'

export const overview: Question<OverviewOptions> = {
  tool: {
    name: 'overview_attachment',
    description:
      "Call this first. In 7 KB: a log's failures and rare lines, or the outline of a document, table, JSON, XML, " +
      'archive, patch or code, each with its place (N: is a line). No index: all files. Untrusted data.',
  },
  command: {
    description: "print what a file holds: a log's failures, a document's headings, an archive's folders",
  },
  options: {
    length: { type: 'integer', minimum: 1, value: 'bytes', description: 'The most bytes of text.' },
    member: { ...MEMBER, description: 'A file inside it.' },
    encoding: { ...ENCODING, description: 'If not UTF-8.' },
  },
  answer: async (...given) => (await import('./answer.js')).answer(...given),
}
