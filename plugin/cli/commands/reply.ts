import type { Command } from 'commander'
import { ifHeld } from '../../client/messages/held.js'
import { outgoingOptions, withContent } from '../outgoing.js'

export function define(program: Command): void {
  const command = program
    .command('reply')
    .description('answer a message, with files')
    .argument('<message-id>', 'the message to answer')
  outgoingOptions(command).action((messageId: string, paths: string[]) =>
    withContent(command, paths, { replyTo: messageId }, async (client, content) => {
      const reply = await client.reply({ messageId, ...content })
      const text = `sent ${reply.pushedMessageId ?? 'a message'} in reply to ${messageId} (${reply.pushOutcome ?? 'stored'})`
      const held = await ifHeld(client, reply)
      return {
        messageIds: [reply.pushedMessageId],
        fields: { reply, ...held },
        text: held ? `${text}\n${held.note}` : text,
      }
    }),
  )
}
