import type { Command } from 'commander'
import { isUndelivered } from '../../client/messages/held.js'
import type { Client } from '../../client/types.js'
import type { ListedAttachment } from '../../wire/types.js'
import { callerOptions, type CallerOptions, formatTime, report, table, withClient } from '../caller.js'
import { formatSize } from '../values.js'

const MAX_LISTED = 1000

async function listAll(client: Client, messageId?: string): Promise<ListedAttachment[]> {
  const files: ListedAttachment[] = []
  let cursor: string | undefined
  do {
    const listing = await client.listAttachments({
      messageId,
      limit: MAX_LISTED,
      cursor,
      details: true,
      outcomes: true,
    })
    for (const { outcome, ...file } of listing.attachments) {
      // A file that has been read has arrived, even if its peer's answer was lost.
      files.push(isUndelivered(outcome) && file.read_at === undefined ? { ...file, outcome } : file)
    }
    cursor = listing.cursor
  } while (cursor !== undefined)
  return files
}

/** The daemon names a party as `LABEL · ADDRESS`, or by its address alone. */
function partyOf({ direction, other_party, outcome }: ListedAttachment): string {
  if (other_party === undefined) return '-'
  const party = `${direction === 'sent' ? 'to' : 'from'} ${other_party.split(' · ')[0]}`
  return outcome === undefined ? party : `${party} (not delivered: ${outcome})`
}

function row(file: ListedAttachment): string[] {
  const { size, media_type, name } = file.attachment
  const expires = formatTime(file.expires_at)
  return [file.message_id, `${file.index}`, formatSize(size), expires, media_type, partyOf(file), name]
}

export function define(program: Command): void {
  const command = program
    .command('ls')
    .description('list the files of a message, or of all your messages, newest first')
    .argument('[message-id]', 'the message or reply')
  callerOptions(command).action((messageId: string | undefined, options: CallerOptions) =>
    withClient(options, async (client) => {
      const attachments = await listAll(client, messageId)
      const head = ['MESSAGE', 'INDEX', 'SIZE', 'EXPIRES', 'TYPE', 'PARTY', 'NAME']
      const text = attachments.length > 0 ? table([head, ...attachments.map(row)]) : 'no files'
      await report(options, { status: 'ok', attachments }, text)
    }),
  )
}
