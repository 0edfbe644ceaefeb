import type { Command } from 'commander'
import type { Client } from '../../client/types.js'
import type { ListedAttachment } from '../../wire/types.js'
import { callerOptions, type CallerOptions, report, table, withClient } from '../caller.js'
import { formatSize } from '../values.js'

const PAGE = 1000

async function listAll(client: Client, messageId?: string): Promise<ListedAttachment[]> {
  const files: ListedAttachment[] = []
  let cursor: string | undefined
  do {
    const page = await client.listAttachments({ messageId, limit: PAGE, cursor })
    files.push(...page.attachments)
    cursor = page.cursor
  } while (cursor !== undefined)
  return files
}

function row({ message_id, index, attachment, expires_at }: ListedAttachment): string[] {
  const expires = new Date(expires_at * 1000).toISOString().replace(/:\d\d\.\d+Z$/, 'Z')
  return [
    message_id,
    `${index}`,
    formatSize(attachment.size),
    expires,
    attachment.media_type,
    attachment.name,
  ]
}

export function define(program: Command): void {
  const command = program
    .command('ls')
    .description('list the files of a message, or of all your messages, newest first')
    .argument('[message-id]', 'the message or reply')
  callerOptions(command).action((messageId: string | undefined, options: CallerOptions) =>
    withClient(options, async (client) => {
      const attachments = await listAll(client, messageId)
      const head = ['MESSAGE', 'INDEX', 'SIZE', 'EXPIRES', 'TYPE', 'NAME']
      const text = attachments.length > 0 ? table([head, ...attachments.map(row)]) : 'no files'
      await report(options, { status: 'ok', attachments }, text)
    }),
  )
}
