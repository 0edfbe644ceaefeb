// JSON and JSON Lines are read as plain text.
import { readExcerpt } from '../../text/excerpt.js'
import type { Format, Survey, Text, ViewedFile } from '../../tree.js'
import { tablesOfText, textOfHead } from '../plain-text.js'
import { surveyedNode, surveyInHelper } from '../surveyed.js'

const SURVEY = new URL('./survey.js', import.meta.url)
const LOAD = new URL('./load.js', import.meta.url)
const NAME = /\.(?:json[lc]?|ndjson|geojson|har)$/i
/** A log's line may begin with a bracket too, but not with a key after it. */
const START = /^\s*(?:\[\s*)*\{\s*"/
/** The keys under which loggers and test runners put a level or a message. */
const LOG_KEY =
  /"(?:@?(?:log[._]?)?level(?:name)?|lvl|severity(?:_?text)?|msg|log|@[lm]t?)" ?:|"Action":"\w+","Package":/i

/** JSON Lines have no survey: they are a table, or a log. */
async function survey(file: ViewedFile, text: Text): Promise<Survey> {
  const { text: start } = await readExcerpt(text, 0, { bytes: 64_000, lines: 5 })
  const isLines = /\.(jsonl|ndjson)$/i.test(file.name) || /^\s*\{.*\}\s*\n\s*\{/.test(start)
  const isNamedLog = /\.log$/i.test(file.name)
  if (!isLines) return { isLog: isNamedLog, ...(await surveyInHelper(SURVEY, file, text)) }
  const isLog = isNamedLog || LOG_KEY.test(start)
  return {
    sections: [],
    isLog,
    notes: isLog ? ['To count or filter its entries, call query_attachment.'] : [],
  }
}

export const json: Format = {
  name: 'text',
  recognises: (head, file) => NAME.test(file.name) || START.test(textOfHead(head)),
  open: (file) => ({
    ...surveyedNode(file, (text) => survey(file, text)),
    database: tablesOfText(file, LOAD),
  }),
}
