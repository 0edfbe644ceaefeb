import { setTimeout as sleep } from 'node:timers/promises'
import { XmsgError } from '../../wire/errors.js'
import type { ItemPlace } from '../../host/store/history.js'
import { describeFile, warn } from '../caller.js'
import { oneLine, printable, printPieces } from '../terminal.js'
import { type LoggedMessage, type MessageFilter, StoredMessages } from './messages.js'

const FOLLOW_EVERY_MS = 200
const REMEMBERED_PLACES = 100

export interface LogOptions extends MessageFilter {
  follow?: boolean
  json?: boolean
}

export function headOf({
  created_at,
  message_id,
  from,
  to,
}: Pick<LoggedMessage, 'created_at' | 'message_id' | 'from' | 'to'>): string {
  const time = new Date(created_at * 1000).toISOString().replace('.000', '')
  return oneLine(`${time}  ${message_id}  ${from} -> ${to}`)
}

/** Each line of a text is marked, so that none can pass for another message or for a file. */
function asText(message: LoggedMessage): string {
  const { in_reply_to, outcome, text, purged_at, attachments } = message
  const remarks = [
    outcome,
    in_reply_to && `in reply to ${in_reply_to}`,
    purged_at && 'text purged by the owner',
  ]
  const lines = [
    `${headOf(message)}  (${oneLine(remarks.filter(Boolean).join(', '))})`,
    ...printable(text)
      .trimEnd()
      .split('\n')
      .map((line) => `  | ${line}`),
    ...attachments.map((file) => oneLine(`  file ${file.index}: ${describeFile(file)}, ${file.state}`)),
  ]
  return `${lines.join('\n')}\n`
}

function asJson(message: LoggedMessage): string {
  return `${printable(JSON.stringify(message))}\n`
}

/** What is stored after `seen`, the last first, for ever. */
async function* following(
  messages: StoredMessages,
  seen: ItemPlace[],
  filter: MessageFilter,
): AsyncGenerator<LoggedMessage[]> {
  const { history } = messages
  const isThere = ({ id, position }: ItemPlace): boolean => history.placeOf(id)?.position === position
  // The position of an item that was removed is given out again, so it goes on from the last that is still there.
  const next = messages.db.transaction(() => history.after(seen.find(isThere)?.position ?? 0))
  for (;;) {
    const places = next()
    seen = [...places.toReversed(), ...seen].slice(0, REMEMBERED_PLACES)
    if (places.length > 0) yield messages.at(places, filter)
    else await sleep(FOLLOW_EVERY_MS)
  }
}

async function* piecesOf(messages: StoredMessages, options: LogOptions): AsyncGenerator<string> {
  const latest = messages.history.latest()
  const format = (batch: LoggedMessage[]): string => batch.map(options.json ? asJson : asText).join('')
  let count = 0
  for (const batch of messages.batches(options, latest[0]?.position ?? 0)) {
    count += batch.length
    yield format(batch)
  }
  if (options.follow) for await (const batch of following(messages, latest, options)) yield format(batch)
  else if (count === 0 && !options.json) warn('no messages')
}

export function printLog(path: string, options: LogOptions): Promise<void> {
  return StoredMessages.with(path, async (messages) => {
    if (options.follow && messages.db.name !== path) {
      throw new XmsgError(
        'conflict',
        `--follow needs a database that this release's daemon has served with attachments, and ${path} is not one`,
      )
    }
    await printPieces(piecesOf(messages, options))
  })
}
