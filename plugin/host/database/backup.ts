import { once } from 'node:events'
import { lstatSync, rmSync } from 'node:fs'
import { mkdtemp, open } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { messageOf, systemCode } from '../../utilities/thrown.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import { putInPlace } from '../../platform/whole-file.js'
import type { CopyFailure } from './backup-worker.js'

function taken(path: string): XmsgError {
  return new XmsgError('conflict', `${path} exists, and a backup replaces nothing; choose another name`)
}

/** Resolves once the copy is on disk. */
async function copy(source: string, target: string): Promise<void> {
  // SQLite fills an empty file as it is, so the copy is private from its first byte.
  const file = await open(target, 'wx', 0o600)
  try {
    const worker = new Worker(new URL('backup-worker.js', import.meta.url), {
      workerData: { source, target },
      execArgv: [],
    })
    const [failure] = (await once(worker, 'message')) as [CopyFailure | undefined]
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code })
    await file.sync()
  } finally {
    await file.close()
  }
}

/**
 * Copies one moment of the database to a new file, which appears whole or not at all, and gives its size.
 * `pack` may make another file of the copy, in the copy's folder and synced, which is then the one that appears.
 * An abort removes the partial copy at once; only the end of the process stops the copying itself.
 */
export async function backUp(
  source: string,
  target: string,
  signal: AbortSignal,
  pack = (copy: string) => Promise.resolve(copy),
): Promise<number> {
  try {
    // SQLite would take a WAL or a journal of that name for the copy's own, and apply it.
    for (const path of [target, `${target}-wal`, `${target}-journal`])
      if (lstatSync(path, { throwIfNoEntry: false })) throw taken(path)
    const folder = await mkdtemp(join(dirname(target), '.backup-'))
    const discard = (): void => rmSync(folder, { recursive: true, force: true })
    signal.addEventListener('abort', discard)
    try {
      await copy(source, join(folder, 'part'))
      await putInPlace(await pack(join(folder, 'part')), target)
      return lstatSync(target).size
    } finally {
      discard()
    }
  } catch (error) {
    if (systemCode(error) === 'EEXIST') throw taken(target)
    if (systemCode(error) === 'ENOENT')
      throw new XmsgError('not_found', `there is no folder ${dirname(target)}; make it first`)
    if (toXmsgError(error).code !== 'internal') throw error
    throw new XmsgError('unavailable', `cannot write ${target}: ${messageOf(error)}`, { cause: error })
  }
}
