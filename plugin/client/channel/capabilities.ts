import { XmsgError } from '../../wire/errors.js'
import type { AttachmentLimits, AttachmentLimitsAnswer, DaemonInfo } from '../../wire/types.js'
import { hasCode } from '../transports/errors.js'
import { type ActionFrame, withoutStatus } from '../transports/transport.js'
import type { Feature } from '../types.js'

/** An answer is kept only this long: a client by token does not notice that the daemon was restarted. */
const KEPT_MS = 5000

/**
 * What each addition to the baseline protocol is for, and the action that comes with it. Those without one came
 * with `attachment_limits`, before a daemon could list its actions.
 */
const FEATURES: Record<Feature, { purpose: string; action?: string }> = {
  limits: { purpose: 'asking for the limits' },
  listing: { purpose: 'listing files' },
  hashes: { purpose: 'finding a file by its hash' },
  streaming: { purpose: 'streaming a file' },
  details: { purpose: 'a list with details', action: 'daemon_info' },
  revoke: { purpose: 'revoking a file', action: 'revoke_attachment' },
  status: { purpose: "a message's status", action: 'message_status' },
  outcomes: { purpose: 'telling what has not reached a peer', action: 'list_peers' },
  progress: { purpose: "a file's progress", action: 'attachment_progress' },
  watch: { purpose: 'watching the inbox', action: 'watch' },
  check: { purpose: 'checking a send beforehand', action: 'check_send' },
  tokens: { purpose: 'a token', action: 'create_token' },
}

/** What this daemon can do beyond the baseline protocol. When the daemon is down, every method throws. */
export class Capabilities {
  private readonly answers = new Map<string, { answer: Promise<unknown>; until: number }>()

  constructor(
    private readonly daemon: { location: string; call<Answer>(frame: ActionFrame): Promise<Answer> },
  ) {}

  /** Undefined for a daemon that does not tell them. */
  async limits(): Promise<AttachmentLimits | undefined> {
    const answer = await this.ask<AttachmentLimitsAnswer>('attachment_limits')
    return answer && withoutStatus(answer)
  }

  /** Undefined for a daemon that does not describe itself. */
  async info(): Promise<DaemonInfo | undefined> {
    const answer = await this.ask<DaemonInfo & { status: 'ok' }>('daemon_info')
    return answer && (withoutStatus(answer) as DaemonInfo)
  }

  async offers(feature: Feature): Promise<boolean> {
    const { action } = FEATURES[feature]
    if (action === undefined) return (await this.limits()) !== undefined
    return (await this.info())?.actions.includes(action) ?? false
  }

  async require(feature: Feature): Promise<void> {
    if (await this.offers(feature)) return
    throw new XmsgError(
      'unavailable',
      `${FEATURES[feature].purpose} needs an addition to the baseline xmsg protocol that the daemon at ` +
        `${this.daemon.location} does not offer; a current \`xmsg-attachments serve\` does, unless given --no-attachments`,
    )
  }

  /** An unknown action is `bad_request`, and an unknown route `not_found`. */
  private ask<Answer>(action: string): Promise<Answer | undefined> {
    const known = this.answers.get(action)
    if (known && known.until > performance.now()) return known.answer as Promise<Answer | undefined>
    const answer = this.daemon.call<Answer>({ action }).catch((error: unknown) => {
      if (hasCode(error, 'bad_request', 'not_found')) return undefined
      this.answers.delete(action)
      throw error
    })
    this.answers.set(action, { answer, until: performance.now() + KEPT_MS })
    return answer
  }
}
