// What every answer must satisfy, whichever case asked.
import { mismatch } from '../wire/validate.js'
import type { Range } from '../wire/types.js'
import type { Fields } from './values.js'

/** The last exchange as it crossed the wire, for the report of a failure. */
export interface LastExchange {
  transport?: string
  request?: unknown
  actual?: unknown
}

/** Something that a case makes speak to the daemon. */
export interface Actor {
  /** What the case sees as `${NAME.…}`. */
  readonly facts: Fields
  /** Whatever the transport, the answer has the fields that it has on agent.sock. */
  act(action: string, fields: Fields, via?: 'agent' | 'http'): Promise<Fields>
  /** Registers, or after a restart registers again. */
  enter(): Promise<void>
  leave(): Promise<void>
  /** Drops its connections and its process at once. */
  abandon(): void
}

const SCHEMAS: Record<string, string> = {
  attach: 'AttachAnswer',
  read_attachment: 'Range',
  send: 'SendAnswer',
  reply: 'ReplyAnswer',
  replies: 'RepliesAnswer',
  attachment_limits: 'AttachmentLimitsAnswer',
  list_attachments: 'ListAttachmentsAnswer',
  upload_status: 'UploadStatusAnswer',
  revoke_attachment: 'RevokeAnswer',
  message_status: 'DeliveryStatusAnswer',
  attachment_progress: 'AttachmentProgressAnswer',
  check_send: 'SendCheck',
  list: 'ListAnswer',
  watch: 'WatchAnswer',
  daemon_info: 'DaemonInfo',
  create_token: 'CreateTokenAnswer',
  list_tokens: 'ListTokensAnswer',
  health: 'Health',
  daemon_files: 'DaemonFilesAnswer',
  purge_files: 'PurgedFiles',
  purge_text: 'PurgedText',
  compact: 'CompactAnswer',
  list_all_tokens: 'ListAllTokensAnswer',
  revoke_any_token: 'RevokeAnyTokenAnswer',
  invite_peer: 'Invitation',
  join_peer: 'JoinedPeer',
  list_peers: 'PeerList',
  remove_peer: 'RemovedPeer',
}

export function schemaOf(action: string, fields: Fields): string {
  return action === 'attach' && 'offset' in fields ? 'AttachChunkAnswer' : (SCHEMAS[action] ?? 'Ok')
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    throw new Error('the answer is not JSON')
  }
}

export function checkSchema(schema: string, answer: unknown): Fields {
  const fault = mismatch(schema, answer)
  if (fault) throw new Error(`the answer is no ${schema}: ${fault}`)
  return answer as Fields
}

/** Checks a socket's answer: the success named, or an error. */
export function checkFrame(schema: string, answer: unknown): Fields {
  return checkSchema((answer as Fields | null)?.status === 'error' ? 'SocketError' : schema, answer)
}

/** For an answer that a case relies on and does not test. */
export function accepted(answer: Fields): Fields {
  if (answer.error) throw new Error('the daemon refused a request that the case relies on')
  return answer
}

/** Adds a Range's `bytes`. */
export function decodePage(answer: Fields): Fields {
  const { data, encoding } = answer as unknown as Range
  const bytes = Buffer.from(data, encoding)
  if (bytes.toString(encoding) !== data) throw new Error(`data is not well-formed ${encoding}`)
  return { ...answer, bytes }
}

/** A page's numbers must agree with its request, its bytes and each other. */
export function checkPage(page: Fields, askedOffset: unknown = 0): void {
  const { offset, length, next, attachment, bytes } = page as unknown as Range & { bytes: Buffer }
  if (offset !== askedOffset) throw new Error(`offset is ${offset}, not the one asked for`)
  if (length !== bytes.length) throw new Error(`length is ${length}, but ${bytes.length} bytes came`)
  const end = offset + length < attachment.size ? offset + length : undefined
  if (next !== end) throw new Error(`next is ${next ?? 'missing'}, and should be ${end ?? 'left out'}`)
}

/** Follows `next` to the end of a file. Answers its `bytes`, and the length of each of its `pages`. */
export async function readAll(actor: Actor, fields: Fields, via?: 'agent' | 'http'): Promise<Fields> {
  const pages: Buffer[] = []
  for (let offset: unknown = 0; offset !== undefined;) {
    const page = await actor.act('read_attachment', { ...fields, offset }, via)
    if (page.error) return page
    if (page.next === offset) throw new Error('the page does not advance')
    pages.push(page.bytes as Buffer)
    offset = page.next
  }
  return { bytes: Buffer.concat(pages), pages: pages.map((page) => page.length) }
}
