import { type PassThrough, Readable } from 'node:stream'
import { ZipFile } from 'yazl'
import type { FolderFile } from './folder-files.js'

/** One time for every member, so that the same content gives the same hash. A zip's times are local, as this one is. */
const FIXED_TIME = { mtime: new Date(2000, 0, 1, 12), forceDosTimestamp: true }

async function* bytesOf(file: FolderFile): AsyncGenerator<Buffer, void> {
  const { handle, size } = await file.open()
  try {
    // A log that still grows goes as it was when opened.
    if (size > 0) yield* handle.createReadStream({ end: size - 1, autoClose: false }) as AsyncIterable<Buffer>
  } finally {
    await handle.close()
  }
}

/** A zip of the files, made as it is read, with one of them open at a time. */
export async function* zipOf(files: readonly FolderFile[]): AsyncGenerator<Buffer, void> {
  const zip = new ZipFile()
  const output = zip.outputStream as PassThrough
  const fail = (error: Error): void => void output.destroy(error)
  zip.on('error', fail)
  let member: Readable | undefined
  for (const file of files) {
    const mode = file.executable ? 0o100755 : 0o100644
    zip.addReadStreamLazy(file.path, { ...FIXED_TIME, mode }, (give) => {
      if (output.destroyed) return
      member = Readable.from(bytesOf(file), { objectMode: false }).on('error', fail)
      give(null, member)
    })
  }
  zip.end()
  try {
    yield* output as AsyncIterable<Buffer>
  } finally {
    member?.destroy()
  }
}
