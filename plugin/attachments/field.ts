import type { ItemField, Principal } from '../contract.js'
import { XmsgError } from '../wire/errors.js'
import { check } from '../wire/validate.js'
import type { Ref } from '../wire/types.js'
import { fileByHash } from './access.js'
import type { Context } from './context.js'
import { namingOf } from './intake.js'
import { checkSize } from './quotas.js'
import { refOf, type StoredFile } from './store/stored-file.js'

function authorise(context: Context, sender: Principal, refs: readonly Ref[]): StoredFile[] {
  return refs.map((ref, index) => {
    const file = fileByHash(context, sender, ref.sha256)
    if (file.size !== ref.size) {
      throw new XmsgError(
        'bad_request',
        `attachments.${index}.size is ${ref.size}, but the file has ${file.size} bytes`,
      )
    }
    return { ...file, ...ref }
  })
}

function envelopeLine({ name, size, media_type, sha256 }: Ref, index: number): string {
  return `[xmsg] attachment ${index}: name="${name}" size=${size} type=${media_type} sha256=${sha256}; read it with the xmsg read_attachment tool`
}

/** `attachments` on send and reply. */
export function attachmentsField(context: Context): ItemField<Ref[]> {
  const { maxAttachmentsPerMessage } = context.settings
  return {
    name: 'attachments',

    normalise(given) {
      if (Array.isArray(given) && given.length > maxAttachmentsPerMessage) {
        throw new XmsgError(
          'bad_request',
          `${given.length} files are more than --max-attachments-per-message (${maxAttachmentsPerMessage}); send several messages`,
        )
      }
      const refs = check('AttachmentsField', { attachments: given }).attachments.map((ref) => {
        checkSize(context, ref.size)
        return refOf({ ...ref, ...namingOf(ref) })
      })
      return refs.length > 0 ? refs : undefined
    },

    admit(refs, { sender, peer }) {
      if (peer?.direction !== 'from') authorise(context, sender, refs)
      if (peer) {
        throw new XmsgError(
          'unavailable',
          `files do not cross between nodes, so nothing went ${peer.direction} the node ${peer.node}; send the text alone`,
        )
      }
    },

    // Authorises again: a host may let a sweep run between admit and commit.
    commit: (refs, item) => context.store.files.bind(item, authorise(context, item.sender, refs)),

    describe: (refs) => ({ envelopeLines: refs.map(envelopeLine), value: refs }),
  }
}
