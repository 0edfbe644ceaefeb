import { randomUUID } from 'node:crypto'
import type { Command } from 'commander'
import { hasCode } from '../../client/transports/errors.js'
import { withHeld } from '../../client/messages/held.js'
import type { Client, Content } from '../../client/types.js'
import { XmsgError } from '../../wire/errors.js'
import { warn } from '../caller.js'
import { type Delivered, outgoingOptions, withContent } from '../outgoing.js'
import { repeated } from '../values.js'

function suggestWho(error: unknown): never {
  if (!hasCode(error, 'not_found', 'ambiguous')) throw error
  throw new XmsgError(
    error.code,
    `${error.detail}; \`xmsg-attachments who\` lists the addresses, and a label exists once a command has run --as it`,
  )
}

async function send(client: Client, to: string, cc: string[], content: Content): Promise<Delivered> {
  const idempotencyKey = content.idempotencyKey ?? (cc.length > 0 ? randomUUID() : undefined)
  const sent = await withHeld(
    client,
    await client.send({ to, cc, ...content, idempotencyKey }).catch(suggestWho),
  )
  const went = [sent, ...(sent.cc ?? [])].filter((message) => 'message_id' in message)
  const failed = sent.cc?.filter((copy) => 'error' in copy) ?? []
  for (const copy of failed) warn(`not sent to ${copy.to}: ${copy.error}`)
  if (failed.length > 0) {
    warn(`to send only what failed, run the same command with --key ${idempotencyKey}`)
    process.exitCode = 1
  }
  const lines = went.flatMap(({ message_id, address, outcome, note }) =>
    [`sent ${message_id} to ${address} (${outcome})`, note ?? []].flat(),
  )
  return { messageIds: went.map(({ message_id }) => message_id), fields: sent, text: lines.join('\n') }
}

export function define(program: Command): void {
  const command = program
    .command('send')
    .description('send a message, with files')
    .argument('<to>', 'a label, a service or an address')
    .option('--cc <to>', 'one more recipient, who gets a message of its own (repeatable)', repeated)
  outgoingOptions(command).action((to: string, paths: string[], { cc = [] }: { cc?: string[] }) =>
    withContent(command, paths, { to: [to, ...cc] }, (client, content) => send(client, to, cc, content)),
  )
}
