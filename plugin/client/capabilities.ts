import { XmsgError } from '../wire/errors.js'
import type { AttachmentLimits, AttachmentLimitsAnswer } from '../wire/types.js'
import { hasCode } from './errors.js'
import { type Transport, withoutStatus } from './transport.js'
import type { Feature } from './types.js'

/** What each addition to the baseline protocol is needed for, as an error says it. */
const PURPOSES: Record<Feature, string> = {
  limits: 'asking for the limits',
  listing: 'listing files',
  hashes: 'finding a file by its hash',
  streaming: 'streaming a file',
}

/** What this daemon can do beyond the baseline protocol. A daemon that is down throws, and lacks nothing. */
export class Capabilities {
  private knownLimits: { value: AttachmentLimits | undefined } | undefined

  constructor(private readonly transport: Transport) {}

  /** Undefined for a daemon that does not tell them. */
  async limits(): Promise<AttachmentLimits | undefined> {
    this.knownLimits ??= {
      value: await this.transport
        .call<AttachmentLimitsAnswer>({ action: 'attachment_limits' })
        .then(withoutStatus, (error: unknown) => {
          if (hasCode(error, 'bad_request')) return undefined
          throw error
        }),
    }
    return this.knownLimits.value
  }

  /** These additions come together, so one tells of all. */
  async offers(feature: Feature): Promise<boolean> {
    return feature in PURPOSES && (await this.limits()) !== undefined
  }

  async require(feature: Feature): Promise<void> {
    if (await this.offers(feature)) return
    throw new XmsgError(
      'unavailable',
      `${PURPOSES[feature]} needs an addition to the baseline xmsg protocol that the daemon at ` +
        `${this.transport.location} does not offer; \`xmsg-attachments serve\` does, unless given --no-attachments`,
    )
  }
}

/** A daemon, as the parts of a client see it. */
export interface KnownDaemon {
  transport: Transport
  capabilities: Capabilities
}
