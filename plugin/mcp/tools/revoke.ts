import { fitting } from '../calls/limits.js'
import { defineTool, json } from '../calls/tool.js'

export const revokeAttachment = defineTool<{ message_id: string; index?: number }>({
  name: 'revoke_attachment',
  description:
    'Takes back files of a message that you sent or received, for good: nobody can read them through that ' +
    'message again. Its text stays, as does any copy already saved, kept or forwarded. In the result, ' +
    '`read_at` means that the file had been read (if it was a secret, tell your user), and `still_carried` ' +
    'that another message of yours has it too.',
  properties: {
    message_id: { type: 'string', description: "For a reply's files, its pushedMessageId." },
    index: { type: 'integer', minimum: 0, description: 'One file, from 0. Leave it out for all.' },
  },
  required: ['message_id'],
  neverDropped: ['index'],
  annotations: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
  async run({ message_id: messageId, index }, { link, session }, { limits }) {
    const revoked = await (await link.client()).revoke({ messageId, index })
    await session.forgetRevoked(revoked)
    const attachments = fitting(revoked.attachments, limits.maxBytes)
    const { length } = revoked.attachments
    const note =
      attachments.length < length ? `All ${length} files were revoked; not all are shown.` : undefined
    return json({ status: 'ok', ...revoked, attachments, note })
  },
})
