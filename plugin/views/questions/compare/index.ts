import { ENCODING, MEMBER, type Question } from '../../question.js'
import type { Region } from '../../tree.js'
import type { PlaceOptions } from '../../types.js'

export interface CompareOptions extends Pick<PlaceOptions, 'member' | 'encoding'> {
  /** The older file: its id, or its index in the same message. */
  against: string | number
  /** For two runs' logs: times, durations, ids and order do not count. */
  loose?: boolean
  /** How many lines of the answer to skip: the last result's `next`. */
  offset?: number
  /** The most bytes of text. By default 7,000, and never more than `maxResultBytes`. */
  length?: number
}

export interface Changes {
  /** Hunks of a diff, members of an archive, regions of a picture or, if loose, lines. It is 0 when nothing differs. */
  changes: number
  /** Where two pictures differ, the largest first. */
  regions: Region[]
}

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
