// Notebooks, mail and HTML. A name counts only where the first bytes leave the question open.
import type { Format } from '../../tree.js'
import { textOfHead } from '../plain-text.js'
import { renderedFormat } from './format.js'

const MAIL_HEADER = /^([!-9;-~]+:|[ \t])/
/** Fields that an HTTP exchange or a file of settings does not have beside `From`. */
const MAIL_FIELD = /^(subject|message-id|mime-version|to):/im
const DELIVERED = /^(received|return-path|delivered-to|dkim-signature|arc-seal):/im
const BEFORE_HTML = /^(\s|<\?xml[^>]*>|<!--.*?-->)*/s

function isNotebook(text: string, name: string): boolean {
  if (!/^\s*\{/.test(text)) return false
  return (
    /\.ipynb$/i.test(name) ||
    /^\s*\{\s*("metadata".*)?"nbformat"\s*:\s*\d/s.test(text) ||
    /^\s*\{\s*"cells"\s*:\s*\[\s*(\{.*"(cell_type|attachments)"|\].*"nbformat")/s.test(text)
  )
}

function isMail(text: string, name: string): boolean {
  if (/\.(eml|mht|mhtml)$/i.test(name)) return /^(From .*\r?\n)?[!-9;-~]+:/.test(text.trimStart())
  const [fields = '', ...body] = text.replace(/\r\n?/g, '\n').split('\n\n')
  // Without a body in sight, the last line may be cut off.
  const lines = fields.split('\n').slice(0, body.length > 0 ? undefined : -1)
  if (lines.length < 2 || !lines.every((line) => MAIL_HEADER.test(line))) return false
  return DELIVERED.test(fields) || (/^from:.*@/im.test(fields) && MAIL_FIELD.test(fields))
}

function isHtml(text: string, name: string): boolean {
  if (/\.x?html?$/i.test(name)) return /<[a-z!]/i.test(text)
  return /^<(!doctype\s+html|html|head|body)[\s>]/i.test(text.replace(BEFORE_HTML, ''))
}

export const RENDERED_FORMATS: Format[] = Object.entries({
  notebook: isNotebook,
  mail: isMail,
  html: isHtml,
}).map(([name, recognises]) =>
  renderedFormat(name, new URL(`./${name}.js`, import.meta.url), (head, file) =>
    recognises(textOfHead(head), file.name),
  ),
)
