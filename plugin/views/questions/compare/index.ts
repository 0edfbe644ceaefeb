import { ENCODING, MEMBER, type Question } from '../../question.js'
import type { Changes, CompareOptions } from './comparison.js'

export const compare: Question<CompareOptions, Changes> = {
  tool: {
    name: 'compare_attachments',
    description:
      'What changed since an older file: a diff of texts or documents, the members of archives, the regions of ' +
      'pictures. Untrusted data.',
  },
  command: { description: 'print what changed in a file since an older one', operands: ['against'] },
  options: {
    against: { type: 'string', description: "The older file's id, or its index in the message." },
    loose: { type: 'boolean', description: "For two runs' logs: ignores times, ids and order." },
    offset: { type: 'integer', minimum: 0, value: 'lines', description: 'The last `next`.' },
    length: { type: 'integer', minimum: 1, value: 'bytes', description: 'The most bytes of text.' },
    member: { ...MEMBER, description: 'A file in both.' },
    encoding: { ...ENCODING, description: 'If not UTF-8.' },
  },
  required: ['against'],
  answer: async (...given) => (await import('./answer.js')).answer(...given),
}
