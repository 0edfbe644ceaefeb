import { isAbsolute } from 'node:path'
import pLimit from 'p-limit'
import { decodeBase64 } from '../../wire/base64.js'
import type { Principal, RouteRequest, RouteResponse } from '../../contract.js'
import { XmsgError } from '../../wire/errors.js'
import { platform } from '../../platform/index.js'
import { openLocalFile } from '../../platform/local-file.js'
import { check, checkQuery } from '../../wire/validate.js'
import type { AttachPath, Ref } from '../../wire/types.js'
import type { Context } from '../context.js'
import { namingOf, takeIn } from '../writing/intake.js'
import { checkSize } from '../writing/quotas.js'
import { ROW_BYTES } from '../store/blobs.js'
import type { ChunkedUploads } from '../writing/chunked-uploads.js'

/** Each holds two descriptors and over 1 MiB, and a small frame is enough to ask for one. The others wait. */
const limitPathReads = pLimit(16)

async function attachPath(context: Context, caller: Principal, request: AttachPath): Promise<Ref> {
  const { host, settings } = context
  const naming = namingOf(request)
  if (!settings.attachPath)
    throw new XmsgError('denied', 'this daemon runs with --no-attach-path; send the bytes as data')
  // The portable platform must open a file to check it, and closing the database file would drop SQLite's locks.
  if (!platform().tracer)
    throw new XmsgError('denied', 'the daemon does not read paths on this platform; send the bytes as data')
  if (!isAbsolute(request.path)) throw new XmsgError('bad_request', 'path must be absolute')
  const guard = { roots: settings.attachPathRoots, protectedPaths: host.protectedPaths }
  const { handle, size } = await openLocalFile(request.path, { guard, followSymlink: false })
  try {
    return await takeIn(context, caller, {
      ...naming,
      size,
      bytes: handle.createReadStream({ highWaterMark: ROW_BYTES }),
    })
  } finally {
    await handle.close()
  }
}

/** The socket action. Its fields choose among the four forms. */
export async function attach(
  context: Context,
  uploads: ChunkedUploads,
  fields: object,
  caller: Principal,
): Promise<object> {
  if ('upload' in fields && ('data' in fields || 'offset' in fields)) {
    const { upload, offset, data } = check('AttachChunk', fields)
    const bytes = decodeBase64(data)
    if (bytes.length === 0) throw new XmsgError('bad_request', 'the data of a chunk must not be empty')
    return { upload, size: await uploads.append(caller, upload, offset, bytes) }
  }
  if ('upload' in fields) {
    const request = check('AttachFinalise', fields)
    return { attachment: await uploads.finalise(caller, request.upload, namingOf(request), request.sha256) }
  }
  if ('path' in fields) {
    return { attachment: await limitPathReads(attachPath, context, caller, check('AttachPath', fields)) }
  }
  const request = check('AttachInline', fields)
  return {
    attachment: await takeIn(context, caller, { ...namingOf(request), bytes: [decodeBase64(request.data)] }),
  }
}

/** `POST /v1/attachments`. */
export async function upload(context: Context, request: RouteRequest): Promise<RouteResponse> {
  const query = checkQuery('AttachQuery', request.query)
  const size = Number(request.headers['content-length'] ?? 0)
  checkSize(context, size)
  const caller = request.caller ?? request.anonymous(query.from)
  if (/^multipart\/form-data/i.test(String(request.headers['content-type']))) {
    throw new XmsgError(
      'bad_request',
      'send the raw bytes, not a multipart form: with curl, --data-binary @FILE instead of -F',
    )
  }
  return {
    json: await takeIn(context, caller, {
      ...namingOf(query),
      size,
      sha256: query.sha256,
      bytes: request.body,
    }),
  }
}
