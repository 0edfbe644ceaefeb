import type { Command } from 'commander'
import { hasCode } from '../../client/errors.js'
import { ifHeld } from '../../client/held.js'
import { XmsgError } from '../../wire/errors.js'
import { outgoingOptions, withContent } from '../outgoing.js'

function suggestWho(error: unknown): never {
  if (!hasCode(error, 'not_found', 'ambiguous')) throw error
  throw new XmsgError(
    error.code,
    `${error.detail}; \`xmsg-attachments who\` lists the addresses, and a label exists once a command has run --as it`,
  )
}

export function define(program: Command): void {
  const command = program
    .command('send')
    .description('send a message, with files')
    .argument('<to>', 'a label, a service or an address')
  outgoingOptions(command).action((to: string, paths: string[]) =>
    withContent(command, paths, async (client, content) => {
      const sent = await client.send({ to, ...content }).catch(suggestWho)
      const text = `sent ${sent.message_id} to ${sent.address} (${sent.outcome})`
      const held = await ifHeld(client, sent)
      return {
        messageId: sent.message_id,
        fields: { ...sent, ...held },
        text: held ? `${text}\n${held.note}` : text,
      }
    }),
  )
}
