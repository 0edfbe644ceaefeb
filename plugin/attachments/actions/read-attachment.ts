import type { Principal } from '../../contract.js'
import { check } from '../../wire/validate.js'
import type { ReadQuery } from '../../wire/types.js'
import type { HeldFile } from '../reading/access.js'
import type { Context } from '../context.js'
import { readRange } from '../reading/pages.js'
import { withFileByHash, withFileByIndex } from './named-file.js'
import { PENDING } from '../remote/waiting.js'

function read(context: Context, caller: Principal, file: HeldFile, query: ReadQuery): object {
  const range = readRange(context, file, query)
  if (file.state === 'stored') context.readTimes.noteRead(file, caller)
  return range
}

export async function readAttachment(context: Context, fields: object, caller: Principal): Promise<object> {
  if ('sha256' in fields) {
    const request = check('ReadByHash', fields)
    const use = (file: HeldFile): object => read(context, caller, file, request)
    return (await withFileByHash(context, caller, request.sha256, use)) ?? PENDING
  }
  const request = check('ReadByIndex', fields)
  const use = (file: HeldFile): object => read(context, caller, file, request)
  return (await withFileByIndex(context, caller, request, use)) ?? PENDING
}
