// A message that is too long for one result is shortened there, and kept whole as a file of the session.
import { longTextName } from '../../session/arguments.js'
import type { OpenSession } from '../../session/session.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { fitting, fittingText, jsonBytes } from './limits.js'

interface Texted {
  text: string
  attachments?: Ref[]
}

type Shortened<Message> = Message & { full_text?: string; note?: string }

/** This much of a text is shown however little room is left. Like the note, it counts as part of a result's head. */
const MIN_TEXT_BYTES = 200

/** Cuts the list of files, if that alone takes over half of the room. */
function withFewerFiles<Message extends Texted>(message: Message, maxBytes: number): Shortened<Message> {
  const { attachments: all = [] } = message
  const attachments = fitting(all, maxBytes / 2)
  if (attachments.length === all.length) return message
  return { ...message, attachments, note: `It has ${all.length} files: list_attachments gives them all.` }
}

function withShorterText<Message extends Texted>(message: Message, maxBytes: number): Message {
  const room = Math.max(MIN_TEXT_BYTES, maxBytes - jsonBytes({ ...message, text: '' }))
  return { ...message, text: fittingText(message.text, room) }
}

/** For the echo of a message that the model wrote itself, whose whole text it needs no file for. */
export function shortenEcho<Message extends Texted>(message: Message, maxBytes: number): Shortened<Message> {
  if (jsonBytes(message) <= maxBytes) return message
  const shown = withShorterText(withFewerFiles(message, maxBytes), maxBytes)
  return { ...shown, note: 'It went whole, and is shortened only here.' }
}

/** Makes a received message fit into about `maxBytes` of JSON. Throws if its whole text can't be kept. */
export async function shorten<Message extends Texted>(
  message: Message,
  { messageId, session, maxBytes }: { messageId: string; session: OpenSession; maxBytes: number },
): Promise<Shortened<Message>> {
  if (jsonBytes(message) <= maxBytes) return message
  const listed = withFewerFiles(message, maxBytes)
  const shown = withShorterText(listed, maxBytes)
  if (shown.text === message.text) return listed
  const file = await session
    .keepText({ name: longTextName(messageId), text: message.text })
    .catch((error: unknown) => {
      const { code, detail } = toXmsgError(error)
      const what = `message ${messageId} is too long to show, and stays unread until it can be kept as a file`
      throw new XmsgError(code, `${what}: ${detail}`, { cause: error })
    })
  const offset = Buffer.byteLength(shown.text)
  const readOn = `The text is shortened. For the rest call read_attachment with full_text as id, and offset ${offset}.`
  return { ...shown, full_text: file.id, note: [readOn, listed.note ?? []].flat().join(' ') }
}
