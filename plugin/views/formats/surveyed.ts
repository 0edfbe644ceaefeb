// The node of a text that has a structure, which only an overview looks at.
import { documentHelper } from '../helper/index.js'
import { textByLines } from '../text/plain.js'
import { type Node, type Survey, type Text, Unreadable, type ViewedFile } from '../tree.js'
import { textNode } from './plain-text.js'
import type { StoredText } from './surveying.js'

/** The parsers hold the whole text, within a helper's memory. */
const MAX_PARSED_BYTES = 200 * 1024 ** 2

export function surveyedNode(file: ViewedFile, survey: (text: Text) => Promise<Survey>): Node {
  const node = textNode(file)
  return { ...node, survey: async (request) => survey(await textByLines(node, request)) }
}

/** Calls the `survey` of `module`. What it can't parse is still a text, so that is no failure. */
export async function surveyInHelper(
  module: URL,
  file: ViewedFile,
  { encoding, start }: Text,
): Promise<Survey> {
  try {
    if (file.size > MAX_PARSED_BYTES) throw new Unreadable('It is larger than 200 MiB, the limit for that.')
    const call = documentHelper.callerOf<{ survey(stored: StoredText): Survey }>(module, file.signal)
    return await call('survey', { path: await file.localPath(), encoding: encoding.name, start })
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    return { sections: [], isLog: true, notes: [`Its structure was not looked at. ${error.message}`] }
  }
}
