import type { AttachmentLimits } from '../../wire/types.js'
import { check } from '../../wire/validate.js'
import type { Context } from '../context.js'

/** `attachment_limits`, and `GET /v1/attachments/limits`. */
export function attachmentLimits({ host, settings }: Context, request: object): AttachmentLimits {
  check('NoFields', request)
  return {
    max_attachment_bytes: settings.maxAttachmentBytes,
    max_attachments_per_message: settings.maxAttachmentsPerMessage,
    max_body_bytes: host.limits.maxBodyBytes,
  }
}
