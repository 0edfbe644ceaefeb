// XML is read as plain text. Its survey is its shape, and the failures of a test report.
import type { Format } from '../../tree.js'
import { textOfHead } from '../plain-text.js'
import { surveyedNode, surveyInHelper } from '../surveyed.js'

const SURVEY = new URL('./survey.js', import.meta.url)

export const xml: Format = {
  name: 'text',
  recognises: (head, file) =>
    /\.xml$/i.test(file.name) || /^\s*<(\?xml|testsuites?)[\s>]/.test(textOfHead(head)),
  open: (file) => surveyedNode(file, (text) => surveyInHelper(SURVEY, file, text)),
}
