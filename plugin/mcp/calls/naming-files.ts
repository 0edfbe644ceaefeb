// How a tool's arguments name a file.
import type { FileLocator, SearchLocator } from '../../session/index.js'
import { XmsgError } from '../../wire/errors.js'

const MESSAGE_ID = /^[0-9A-Z]{26}$/

export interface Place {
  message_id?: string
  index?: number
}

export const ID = { type: 'string', description: "The file's id or sha256; 12 digits will do." }
export const PLACE = {
  message_id: { type: 'string', description: 'In place of an id: the message that carries the file.' },
  index: { type: 'integer', minimum: 0, description: "The file's place in that message, from 0." },
}

/** A model may pass back all that a listing gave it, where the id decides, or a message's id as a file's. */
export function locatorOf(
  id: string | undefined,
  { message_id, index }: Place,
  idName = 'id',
): SearchLocator {
  if (id !== undefined && !MESSAGE_ID.test(id)) return id
  const messageId = message_id ?? id
  if (messageId !== undefined) return { messageId, index }
  throw new XmsgError('bad_request', `give either ${idName}, or message_id and index`)
}

/** Without an index, a message's first file. */
export function oneFile(file: SearchLocator): FileLocator {
  return typeof file === 'string' ? file : { messageId: file.messageId, index: file.index ?? 0 }
}
