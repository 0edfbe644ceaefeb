import { type PassThrough, Readable } from 'node:stream'
import { ZipFile } from 'yazl'
import { FILES_AT_ONCE, type FolderFile } from './folder.js'

/** One time for every member, so that the same content gives the same hash. A zip's times are local, as this one is. */
const FIXED_TIME = { mtime: new Date(2000, 0, 1, 12), forceDosTimestamp: true }
const READ_BYTES = 256 * 1024
/** Compressing less than this costs more time than the bytes that it saves are worth. */
const MIN_COMPRESSED_BYTES = 256

async function* bytesOf(file: FolderFile): AsyncGenerator<Buffer, void> {
  const { handle } = await file.open()
  try {
    for (let left = file.size; left > 0;) {
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafeSlow(Math.min(left, READ_BYTES)))
      if (bytesRead === 0) return
      left -= bytesRead
      yield buffer.subarray(0, bytesRead)
    }
  } finally {
    await handle.close()
  }
}

/** A zip of the files, made as it is read. Only the next few are open at a time. */
export async function* zipOf(files: readonly FolderFile[]): AsyncGenerator<Buffer, void> {
  const zip = new ZipFile()
  const output = zip.outputStream as PassThrough
  const fail = (error: Error): void => void output.destroy(error)
  zip.on('error', fail)

  const reading = new Map<FolderFile, Readable>()
  function beginReading(file: FolderFile): void {
    if (reading.has(file)) return
    const stream = Readable.from(bytesOf(file), { objectMode: false }).on('error', fail)
    reading.set(file, stream)
    stream.read(0)
  }

  for (const [index, file] of files.entries()) {
    const mode = file.executable ? 0o100755 : 0o100644
    zip.addReadStreamLazy(
      file.path,
      { ...FIXED_TIME, mode, compress: file.size >= MIN_COMPRESSED_BYTES },
      (give) => {
        if (output.destroyed) return
        if (index > 0) reading.delete(files[index - 1]!)
        files.slice(index, index + FILES_AT_ONCE).forEach(beginReading)
        give(null, reading.get(file)!)
      },
    )
  }
  zip.end()
  try {
    yield* output as AsyncIterable<Buffer>
  } finally {
    for (const stream of reading.values()) stream.destroy()
  }
}
