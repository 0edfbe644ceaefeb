// Uploads the files, folders and standard input that `send` and `reply` were given.
import { stat } from 'node:fs/promises'
import { hasCode } from '../client/errors.js'
import { guardFor } from '../client/sent-paths.js'
import type { Client } from '../client/types.js'
import { checkFileSize } from '../client/upload.js'
import { describeLeftOut, openOutgoingPath, type OutgoingPath } from '../platform/outgoing-path.js'
import type { PathGuard } from '../platform/path-guard.js'
import { looksSecret } from '../platform/secrets.js'
import { XmsgError } from '../wire/errors.js'
import { normaliseName } from '../wire/names.js'
import type { Ref } from '../wire/types.js'
import { OwnRefusal } from './caller.js'
import { withProgress } from './progress.js'

const HEAD_BYTES = 1024

export interface NamedPath {
  /** Undefined for standard input. */
  path?: string
  name?: string
}

export interface StagedFile {
  ref: Ref
  looksSecret: boolean
  /** For a folder: what its zip lacks, and why. */
  leftOut: string[]
}

/** Whether it looks secret is known only once its first bytes have been read. */
function standardInput(name: string): OutgoingPath {
  async function* bytes(): AsyncGenerator<Buffer> {
    let head = Buffer.alloc(0)
    for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
      if (head.length < HEAD_BYTES)
        input.looksSecret = looksSecret(name, (head = Buffer.concat([head, chunk])))
      yield chunk
    }
  }
  const input: OutgoingPath = {
    name,
    data: bytes(),
    leftOut: [],
    looksSecret: false,
    // A pipe that stays open would keep a failed command alive.
    close: () => Promise.resolve(void process.stdin.destroy()),
  }
  return input
}

/** Nobody named the files in a folder, so they are held to the guard that a model's paths are. */
async function guardOf(path: string, client: Client, stateDir?: string): Promise<PathGuard | undefined> {
  const protectedPaths = await client.protectedPaths()
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return guardFor(path, protectedPaths)
  const { pathGuard } = await import('./session-flags.js')
  return { protectedPaths: [...protectedPaths, ...(pathGuard({ stateDir }).protectedPaths ?? [])] }
}

function open(path: string, guard: PathGuard | undefined): Promise<OutgoingPath> {
  return openOutgoingPath(path, { guard }).catch((error: unknown) => {
    throw hasCode(error, 'denied') ? new OwnRefusal('denied', `${path}: ${error.detail}`) : error
  })
}

/** All are opened and held to the daemon's limits before the first upload, so that a refusal wastes none. */
export async function stageFiles(
  client: Client,
  paths: NamedPath[],
  stateDir?: string,
): Promise<StagedFile[]> {
  const limits = (await client.offers('limits')) ? await client.limits() : undefined
  if (limits && paths.length > limits.max_attachments_per_message) {
    throw new XmsgError(
      'bad_request',
      `${paths.length} files are more than the daemon's --max-attachments-per-message of ` +
        `${limits.max_attachments_per_message}; send several messages, or their folder`,
    )
  }
  const sources: OutgoingPath[] = []
  try {
    for (const { path, name } of paths) {
      const source =
        path === undefined
          ? standardInput(name ?? '')
          : await open(path, await guardOf(path, client, stateDir))
      sources.push(source)
      source.name = normaliseName(name ?? source.name)
      checkFileSize(source.name, source.size ?? 0, limits)
    }
    const staged: StagedFile[] = []
    for (const source of sources) {
      const { name, size, data } = source
      const ref = await withProgress(name, size, (onProgress) =>
        client.attach({ name, size, data, onProgress }),
      )
      staged.push({
        ref,
        looksSecret: source.looksSecret || looksSecret(name),
        leftOut: describeLeftOut(source.leftOut),
      })
    }
    return staged
  } finally {
    await Promise.all(sources.map((source) => source.close()))
  }
}
