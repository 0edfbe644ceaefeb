// The client's calls that open, pack or unpack files. It is loaded at the first of them.
import { resolve } from 'node:path'
import type { Entry } from '../../outgoing/entries.js'
import { remarksOn } from '../../outgoing/remarks.js'
import { type Daemon, stage, type StagedFile } from '../../outgoing/stage.js'
import type { OpenSession } from '../../session/session.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import type { Channel } from '../channel/channel.js'
import type { AttachInput, Client, ConnectOptions, StagingOptions } from '../types.js'
import { upload } from './upload.js'

export class ClientFiles {
  constructor(
    private readonly client: Client,
    private readonly channel: Channel,
    private readonly options: ConnectOptions,
  ) {}

  stage(entries: readonly Entry[], given: StagingOptions = {}): Promise<StagedFile[]> {
    const { channel } = this
    const { stateDir = this.options.stateDir, secrets = this.options.secrets, trustsNames = true } = given
    const daemon: Daemon = {
      limits: () => channel.capabilities.limits(),
      nodeLimits: async () =>
        given.replyTo || given.to?.some((to) => to.includes('@'))
          ? (await import('../messages/recipients.js')).nodeLimits(channel, given)
          : [],
      protectedPaths: () => channel.protectedPaths(),
      upload: (file) => upload(channel, file),
    }
    const attempt = (): Promise<StagedFile[]> =>
      channel.slots.uploads.run(() =>
        this.withSession((session) =>
          stage(entries, daemon, async () => given.readable ?? (await session()).readable, {
            ...given,
            stateDir,
            secrets,
            trustsNames,
          }),
        ),
      )
    // A stream can't be read a second time.
    const hasStream = entries.some((entry) => 'data' in entry && !(entry.data instanceof Uint8Array))
    return hasStream ? attempt() : channel.repeatable(attempt)
  }

  async attach({ onProgress, compress, ...entry }: AttachInput): Promise<Ref> {
    const files = await this.stage([entry], {
      compress,
      filesOnly: true,
      watch: (_name, _size, send) => send(onProgress),
    })
    if (files.length > 1)
      throw new XmsgError(
        'bad_request',
        `that message has ${files.length} files; give an index, or use stage`,
      )
    const { warnings, leftOut } = remarksOn(files, { remedy: () => '' })
    // A Ref can't say that it holds a secret or is not whole, and the caller must hear of it.
    const { onWarning = (text) => process.emitWarning(text) } = this.options
    for (const warning of warnings) onWarning(warning)
    if (leftOut.length > 0) onWarning(`left out of ${leftOut.join(', ')}`)
    return files[0]!.ref
  }

  extract: Client['extract'] = ({ member, signal, ...file }, path, { into = false } = {}) =>
    this.withSession(async (session) =>
      (await session()).extractTo(
        'sha256' in file ? file.sha256 : file,
        { member, signal },
        resolve(path),
        into,
      ),
    )

  /** Looking into a message's file takes a session. This one is made only if it is asked for, and then removed. */
  private async withSession<T>(use: (session: () => Promise<OpenSession>) => Promise<T>): Promise<T> {
    let opened: Promise<OpenSession> | undefined
    const open = async (): Promise<OpenSession> =>
      (await import('../../session/session.js')).createSession({
        sessionId: crypto.randomUUID(),
        stateDir: this.options.stateDir,
        client: this.client,
      })
    try {
      return await use(() => (opened ??= open()))
    } finally {
      await (await opened?.catch(() => undefined))?.destroy()
    }
  }
}
