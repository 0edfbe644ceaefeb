import type { Principal } from '../../contract.js'
import { check } from '../../wire/validate.js'
import type { ReadQuery } from '../../wire/types.js'
import { fileByHash, type HeldFile, withItemFile } from '../access.js'
import type { Context } from '../context.js'
import { readRange } from '../pages.js'
import { PENDING, staysPending } from '../remote/waiting.js'

function read(context: Context, caller: Principal, file: HeldFile, query: ReadQuery): object {
  const range = readRange(context, file, query)
  if ('item' in file) context.readTimes.noteRead(file, caller)
  return range
}

export async function readAttachment(context: Context, fields: object, caller: Principal): Promise<object> {
  if ('sha256' in fields) {
    const request = check('ReadByHash', fields)
    if (await staysPending(context, caller, request)) return PENDING
    return read(context, caller, fileByHash(context, caller, request.sha256), request)
  }
  const request = check('ReadByIndex', fields)
  if (await staysPending(context, caller, request)) return PENDING
  const place = { id: request.message_id, index: request.index }
  return withItemFile(context, caller, place, (file) => read(context, caller, file, request))
}
