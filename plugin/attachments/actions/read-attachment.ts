import type { Principal } from '../../contract.js'
import { check } from '../../wire/validate.js'
import type { Range, ReadQuery } from '../../wire/types.js'
import { fileByHash, withItemFile } from '../access.js'
import type { Context } from '../context.js'
import { readPage } from '../pages.js'
import { refOf, type StoredFile } from '../store/stored-file.js'

function rangeOf(context: Context, file: StoredFile, query: ReadQuery): Omit<Range, 'status'> {
  const { offset = 0 } = query
  const page = readPage(context, file, query)
  const end = offset + page.length
  const encoding = file.utf8 ? 'utf-8' : 'base64'
  const next = end < file.size ? end : undefined
  return {
    attachment: refOf(file),
    offset,
    length: page.length,
    next,
    encoding,
    data: page.toString(encoding),
  }
}

export async function readAttachment(context: Context, fields: object, caller: Principal): Promise<object> {
  if ('sha256' in fields) {
    const request = check('ReadByHash', fields)
    return rangeOf(context, fileByHash(context, caller, request.sha256), request)
  }
  const request = check('ReadByIndex', fields)
  const place = { id: request.message_id, index: request.index }
  return withItemFile(context, caller, place, (file) => rangeOf(context, file, request))
}
