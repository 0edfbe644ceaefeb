// Which pages or which sheet a request names.
import { quoted } from '../wire/arguments.js'
import { XmsgError } from '../wire/errors.js'
import { someOf } from './advice.js'
import type { Part } from './format.js'
import type { ReadRequest } from './options.js'

function sheetNamed(sheets: Part[], name: string): Part {
  const loosely = (text: string): string => text.normalize('NFC').trim().toLowerCase()
  const found =
    sheets.find((sheet) => sheet.name === name) ??
    sheets.find((sheet) => loosely(sheet.name) === loosely(name))
  if (found) return found
  const names = someOf(
    sheets.map((sheet) => quoted(sheet.name)),
    600,
  )
  throw new XmsgError('bad_request', `there is no sheet ${quoted(name)}; the sheets are ${names}`)
}

/** Undefined when the request is for all of the file. */
export function chosenParts(parts: Part[] = [], { page, sheet }: ReadRequest): Part[] | undefined {
  if (sheet !== undefined) return [sheetNamed(parts, sheet)]
  if (!page) return undefined
  if (page.first > parts.length) {
    throw new XmsgError('bad_request', `there is no page ${page.first}; the last is ${parts.length}`)
  }
  return parts.slice(page.first - 1, page.last)
}
