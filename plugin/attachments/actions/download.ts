import type { RouteRequest, RouteResponse } from '../../contract.js'
import { check, checkQuery } from '../../wire/validate.js'
import type { Context } from '../context.js'
import { type HeldFile, heldFile, identified } from '../reading/access.js'
import { download } from '../reading/download.js'
import { PENDING } from '../remote/waiting.js'
import { withFileByHash, withFileByIndex } from './named-file.js'

const STILL_PENDING: RouteResponse = { status: 202, json: PENDING }

/** `GET /v1/messages/{id}/attachments/{index}`. */
export async function downloadByIndex(context: Context, request: RouteRequest): Promise<RouteResponse> {
  const query = checkQuery('ReadQuery', request.query)
  const place = checkQuery('ReadByIndex', request.params)
  const isAllowed = (): boolean => context.store.files.at(place.message_id, place.index) !== undefined
  const use = (file: HeldFile): RouteResponse => download(context, file, query, request, isAllowed)
  return (await withFileByIndex(context, request.caller, place, use)) ?? STILL_PENDING
}

/** `GET /v1/attachments/{sha256}`. */
export async function downloadByHash(context: Context, request: RouteRequest): Promise<RouteResponse> {
  const caller = identified(request.caller)
  const query = checkQuery('ReadQuery', request.query)
  const { sha256 } = check('ReadByHash', { ...request.params })
  const isAllowed = (): boolean => heldFile(context, caller, sha256) !== undefined
  const use = (file: HeldFile): RouteResponse => download(context, file, query, request, isAllowed)
  return (await withFileByHash(context, caller, sha256, use)) ?? STILL_PENDING
}
