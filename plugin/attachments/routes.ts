// The plugin's HTTP routes. Each parses its request, and calls the same code as the socket action.
import type { Route } from '../contract.js'
import { XmsgError } from '../wire/errors.js'
import { check, checkQuery } from '../wire/validate.js'
import { identified } from './reading/access.js'
import { upload } from './actions/attach.js'
import { attachmentLimits } from './actions/attachment-limits.js'
import { downloadByHash, downloadByIndex } from './actions/download.js'
import { listAttachments } from './actions/list-attachments.js'
import { messageStatus } from './actions/message-status.js'
import { revokeAttachment } from './actions/revoke-attachment.js'
import type { Context } from './context.js'
import { attachmentProgress } from './remote/waiting.js'

const MESSAGE = '/v1/messages/:message_id'

/** Only those whose method the host can route. */
export function httpRoutes(context: Context): Route[] {
  const list: Route['handle'] = ({ caller, params, query }) => ({
    json: listAttachments(context, identified(caller), {
      ...checkQuery('ListAttachmentsQuery', query),
      ...params,
    }),
  })
  const revoke: Route['handle'] = async ({ caller, params, query }) => {
    // `?index=0` must not be taken for a request to revoke every file.
    check('NoFields', { ...query })
    // The validator would convert a blank index to 0. It is refused instead, since a revoke can't be undone.
    if (!/^\d+$/.test(params.index ?? '0')) throw new XmsgError('bad_request', 'index must be a whole number')
    return { json: await revokeAttachment(context, caller, checkQuery('RevokeRequest', params)) }
  }
  const status: Route['handle'] = ({ caller, params, query }) => {
    if ('message_id' in query) throw new XmsgError('bad_request', 'unknown field message_id')
    return {
      json: messageStatus(context, caller, checkQuery('DeliveryStatusRequest', { ...query, ...params })),
    }
  }
  const progress: Route['handle'] = ({ caller, params, query }) => {
    check('NoFields', { ...query })
    const request = checkQuery('sha256' in params ? 'ProgressByHash' : 'ProgressByIndex', params)
    return { json: attachmentProgress(context, caller, request) }
  }

  const routes: Route[] = [
    { method: 'POST', path: '/v1/attachments', handle: (request) => upload(context, request) },
    { method: 'GET', path: '/v1/attachments', handle: list },
    {
      method: 'GET',
      path: '/v1/attachments/limits',
      handle: ({ query }) => ({ json: attachmentLimits(context, query) }),
    },
    { method: 'GET', path: '/v1/attachments/:sha256', handle: (request) => downloadByHash(context, request) },
    { method: 'GET', path: `${MESSAGE}/attachments`, handle: list },
    {
      method: 'GET',
      path: `${MESSAGE}/attachments/:index`,
      handle: (request) => downloadByIndex(context, request),
    },
    { method: 'GET', path: '/v1/attachments/:sha256/progress', handle: progress },
    { method: 'GET', path: `${MESSAGE}/attachments/:index/progress`, handle: progress },
    { method: 'DELETE', path: `${MESSAGE}/attachments`, handle: revoke },
    { method: 'DELETE', path: `${MESSAGE}/attachments/:index`, handle: revoke },
    { method: 'GET', path: `${MESSAGE}/status`, handle: status },
  ]
  const methods = context.host.methods ?? ['GET', 'POST']
  return routes.filter(({ method }) => methods.includes(method))
}
