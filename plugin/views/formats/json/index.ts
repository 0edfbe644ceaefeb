// JSON and JSON Lines are read as plain text.
import { markedEncoding, UTF_8 } from '../../text/encoding.js'
import { readPage } from '../../text/page.js'
import type { Format, Survey, Text, ViewedFile } from '../../tree.js'
import { tablesOfText } from '../plain-text.js'
import { surveyedNode, surveyInHelper } from '../surveyed.js'

const SURVEY = new URL('./survey.js', import.meta.url)
const LOAD = new URL('./load.js', import.meta.url)
const NAME = /\.(?:json[lc]?|ndjson|geojson|har)$/i
/** A log's line may begin with a bracket too, but not with a key after it. */
const START = /^\s*(?:\[\s*)*\{\s*"/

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
  recognises(head, file) {
    const { encoding, start } = markedEncoding(head) ?? { encoding: UTF_8, start: 0 }
    return NAME.test(file.name) || START.test(encoding.decode(head.subarray(start, 200)))
  },
  open: (file) => ({
    ...surveyedNode(file, (text) => survey(file, text)),
    database: tablesOfText(file, LOAD),
  }),
}
