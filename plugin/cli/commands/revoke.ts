import type { Command } from 'commander'
import { forgetConversions } from '../../session/all-sessions.js'
import type { Revocation, RevokedAttachment } from '../../wire/types.js'
import { callerOptions, type CallerOptions, describeFile, formatTime, report, withClient } from '../caller.js'
import { count } from '../values.js'

const PEER_NOTES: Record<NonNullable<Revocation['peer']>, string> = {
  dropped: 'the other node has dropped its copy',
  unconfirmed:
    'the other node did not confirm, and may keep a copy until the message expires; `status` shows if it confirms later',
}

function line({ index, attachment, read_at, still_carried }: RevokedAttachment): string {
  const read = read_at === undefined ? 'not read' : `read at ${formatTime(read_at)}, so a copy may exist`
  const carried = still_carried ? '; another of your messages still carries it' : ''
  return `revoked ${index}: ${describeFile(attachment)}: ${read}${carried}`
}

export function define(program: Command): void {
  const command = program
    .command('revoke')
    .description("take back a message's files; its text, and copies already made, stay")
    .argument('<message-id>', 'a message or reply that you sent or received')
    .argument('[index]', 'one file, counted from 0 (default: all)', count())
  callerOptions(command).action((messageId: string, index: number | undefined, options: CallerOptions) =>
    withClient(options, async (client) => {
      const revocation = await client.revoke({ messageId, index })
      const ids = revocation.attachments.map(({ attachment }) => attachment.sha256)
      await forgetConversions(ids, options.stateDir)
      const lines = revocation.attachments.map(line)
      if (revocation.peer) lines.push(PEER_NOTES[revocation.peer])
      await report(options, { status: 'ok', ...revocation }, lines.join('\n') || 'no files')
    }),
  )
}
