import type { ItemField, Principal } from '../contract.js'
import { XmsgError } from '../wire/errors.js'
import { check } from '../wire/validate.js'
import type { Ref } from '../wire/types.js'
import { fileByHash, type HeldFile } from './reading/access.js'
import type { Context } from './context.js'
import { namingOf } from './writing/intake.js'
import { checkSize } from './writing/quotas.js'
import {
  expectFiles,
  checkCrossing,
  checkFetchable,
  explainRefusal,
  type SentRef,
} from './remote/admission.js'
import { limitsOfPeer } from './remote/peer-limits.js'
import { revokedIn, revokedUpdate } from './remote/revoking.js'
import { waitToForward } from './remote/waiting.js'
import { refOf } from './store/stored-file.js'

function authorise(context: Context, sender: Principal, refs: readonly Ref[]): HeldFile[] {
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

function envelopeLine({ name, size, media_type, sha256, revoked }: SentRef, index: number): string {
  const hint = revoked ? 'its sender has revoked it' : 'read it with the xmsg read_attachment tool'
  return `[xmsg] attachment ${index}: name="${name}" size=${size} type=${media_type} sha256=${sha256}; ${hint}`
}

/** `attachments` on send and reply. */
export function attachmentsField(context: Context): ItemField<SentRef[]> {
  const { maxAttachmentsPerMessage } = context.settings
  return {
    name: 'attachments',

    async foresee(kind, { peer }) {
      if (!peer) return {}
      checkFetchable(context, kind, peer)
      return limitsOfPeer(context, peer.node)
    },

    normalise(given, update) {
      if (Array.isArray(given) && given.length > maxAttachmentsPerMessage) {
        throw new XmsgError(
          'bad_request',
          `${given.length} files are more than --max-attachments-per-message (${maxAttachmentsPerMessage}); send several messages`,
        )
      }
      const revoked = revokedIn(update)
      const refs = check('AttachmentsField', { attachments: given }).attachments.map(
        (ref, index): SentRef => {
          const isRevoked = revoked.includes(index)
          if (!isRevoked) checkSize(context, ref.size)
          return { ...refOf({ ...ref, ...namingOf(ref) }), ...(isRevoked && { revoked: true }) }
        },
      )
      return refs.length > 0 ? refs : undefined
    },

    prepare: (refs, sender) => waitToForward(context, sender, refs),

    admit(refs, { sender, peer }) {
      if (peer?.direction !== 'from') authorise(context, sender, refs)
      if (peer) checkCrossing(context, peer)
    },

    commit(refs, item) {
      if (item.peer?.direction === 'from') return expectFiles(context, item, item.peer.node, refs)
      if (item.peer) checkFetchable(context, item.kind, item.peer)
      // Authorises again: a host may let a sweep or a revoke run between admit and commit.
      const files = authorise(context, item.sender, refs)
      for (const file of files) if (file.state === 'stored') context.readTimes.noteForward(file, item.sender)
      context.store.files.bind(item, files)
    },

    describe: (refs) => ({ envelopeLines: refs.map(envelopeLine), value: refs.map(refOf) }),

    leaving(item) {
      checkFetchable(context, item.kind, item.peer!)
      return revokedUpdate(context, item.id)
    },

    removed: (item) => context.store.files.removeOfItem(item.id),

    explain: explainRefusal,
  }
}
