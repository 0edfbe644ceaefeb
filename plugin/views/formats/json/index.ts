// JSON and JSON Lines are read as plain text.
import { readPage } from '../../text/page.js'
import type { Format, Survey, Text, ViewedFile } from '../../tree.js'
import { surveyedNode, surveyInHelper } from '../surveyed.js'

const SURVEY = new URL('./survey.js', import.meta.url)

/** JSON Lines have no survey: they are a table, or a log. */
async function survey(file: ViewedFile, text: Text): Promise<Survey> {
  const { text: start } = await readPage(text, 0, { bytes: 64_000, lines: 5 })
  const isLines = /\.(jsonl|ndjson)$/i.test(file.name) || /^\s*\{.*\}\s*\n\s*\{/.test(start)
  if (!isLines) return surveyInHelper(SURVEY, file, text)
  const isLog = /"(?:@?level|lvl|levelname|log\.level|severity|msg|log)" ?:/.test(start)
  return { sections: [], isLog }
}

export const json: Format = {
  name: 'text',
  recognises: (head, file) =>
    /\.(json|jsonl|ndjson|har)$/i.test(file.name) ||
    /^(\xef\xbb\xbf)?\s*(\[\s*)*\{\s*"/.test(head.toString('latin1', 0, 200)),
  open: (file) => surveyedNode(file, (text) => survey(file, text)),
}
