import type { Command } from 'commander'
import type { AttachmentStatus } from '../../wire/types.js'
import { callerOptions, type CallerOptions, describeFile, formatTime, report, withClient } from '../caller.js'

const PEER_NOTES = {
  dropped: ', and dropped by the other node',
  unconfirmed: ', unconfirmed by the other node',
}

function line({ index, attachment, read_at, revoked_at, peer }: AttachmentStatus): string {
  const read = read_at === undefined ? 'not read' : `read at ${formatTime(read_at)}`
  const revoked = revoked_at === undefined ? '' : `, revoked at ${formatTime(revoked_at)}`
  return `  ${index}: ${describeFile(attachment)}: ${read}${revoked}${peer ? PEER_NOTES[peer] : ''}`
}

export function define(program: Command): void {
  const command = program
    .command('status')
    .description('show whether a message was delivered, and its files read')
    .argument('<message-id>', 'a message or reply that you sent or received')
  callerOptions(command).action((messageId: string, options: CallerOptions) =>
    withClient(options, async (client) => {
      const status = await client.status({ messageId, details: true })
      await report(
        options,
        { status: 'ok', ...status },
        [status.outcome, ...status.attachments.map(line)].join('\n'),
      )
    }),
  )
}
