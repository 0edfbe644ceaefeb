// Waiting for a file that is still arriving from another node.
import { XmsgError } from '../../wire/errors.js'
import type { AttachmentProgress, Ref } from '../../wire/types.js'
import type { Channel } from '../channel/channel.js'
import { DaemonDown, hasCode } from '../transports/errors.js'
import type { ConnectOptions } from '../types.js'
import { countdown, pause } from '../transports/waiting.js'

const STALL_SECONDS = 60
const PROGRESS_MS = 1000

/** A file, in the fields that name it on the wire. */
export type FileFields = { message_id: string; index: number } | { sha256: string }

function howFar(progress: AttachmentProgress | undefined): string {
  if (!progress) return 'the file is on its way from another node'
  const { attachment, received, detail } = progress
  const why = detail ? `; ${detail}` : ''
  return `${attachment.name} is on its way from another node (${received} of ${attachment.size} bytes${why})`
}

export class Arrivals {
  constructor(
    private readonly channel: Channel,
    private readonly options: Pick<ConnectOptions, 'arrivalWait' | 'onArriving'>,
  ) {}

  /** Runs a read until the daemon answers with something other than `pending`. */
  read<Answer>(file: FileFields, range: object): Promise<Answer> {
    return this.repeat([file], async () => {
      const answer = await this.channel.call<{ status: string }>({
        action: 'read_attachment',
        ...file,
        ...range,
      })
      return answer.status === 'pending' ? undefined : (answer as Answer)
    })
  }

  /** Runs a send or reply until none of its files is arriving. Meanwhile the daemon refuses, and stores nothing. */
  forward<Answer>(refs: readonly Ref[] | undefined, send: () => Promise<Answer>): Promise<Answer> {
    if (!Array.isArray(refs) || refs.length === 0) return send()
    const files = refs.map((ref: Ref | undefined) => ({ sha256: ref?.sha256 ?? '' }))
    let wasArriving = false
    const attempt = async (): Promise<Answer | undefined> => {
      try {
        return await send()
      } catch (error) {
        if (!hasCode(error, 'unavailable') || error instanceof DaemonDown) throw error
        const isArriving = (await this.onTheirWay(files)).length > 0
        // The last bytes may have come just after the refusal.
        if (!isArriving && !wasArriving) throw error
        wasArriving = isArriving
        return undefined
      }
    }
    return this.repeat(files, attempt, () => (wasArriving = true))
  }

  /** Empty when the daemon does not tell. The read or send that waits reports any failure itself. */
  private async onTheirWay(files: FileFields[]): Promise<AttachmentProgress[]> {
    if (!(await this.channel.capabilities.offers('progress').catch(() => false))) return []
    const answers = await Promise.all(
      files.map((file) =>
        this.channel
          .call<AttachmentProgress>({ action: 'attachment_progress', ...file })
          .catch(() => undefined),
      ),
    )
    return answers.flatMap((progress) => (progress?.arrived === false ? [progress] : []))
  }

  /** Repeats `attempt` until it gives an answer, and follows the files' progress meanwhile. */
  private async repeat<Answer>(
    files: FileFields[],
    attempt: () => Promise<Answer | undefined>,
    onArriving?: () => void,
  ): Promise<Answer> {
    const waitLeft = countdown(this.options.arrivalWait ?? Infinity)
    let patienceLeft = countdown(STALL_SECONDS)
    const mostReceived = new Map<string, number>()
    let latest: AttachmentProgress | undefined
    let isOver = false
    let looking: Promise<void> | undefined

    const look = async (): Promise<void> => {
      for (const progress of await this.onTheirWay(files)) {
        const { attachment, received } = (latest = progress)
        if (received > (mostReceived.get(attachment.sha256) ?? 0)) {
          mostReceived.set(attachment.sha256, received)
          patienceLeft = countdown(STALL_SECONDS)
        }
        onArriving?.()
        if (!isOver) this.options.onArriving?.({ attachment, received })
      }
    }
    const lookOnce = (): Promise<void> => (looking ??= look().finally(() => (looking = undefined)))
    const timer = setInterval(() => void lookOnce().catch(() => {}), PROGRESS_MS)
    try {
      for (; ; await pause()) {
        const answer = await attempt()
        if (answer !== undefined) return answer
        await lookOnce()
        if (patienceLeft() === 0) {
          throw new XmsgError(
            'peer_unreachable',
            `${howFar(latest)}, and has not advanced for ${STALL_SECONDS} s; the daemon goes on trying, so ask again later`,
          )
        }
        // The daemon's own wait may end a moment early, and another would double the time.
        if (waitLeft() < 1) throw new XmsgError('unavailable', `${howFar(latest)}; call again in a moment`)
      }
    } finally {
      isOver = true
      clearInterval(timer)
    }
  }
}
