// Writes a zip as a stream. yazl takes ten times as long for many small files, and more than linear time.
import { pipeline, Readable } from 'node:stream'
import { crc32, createDeflateRaw, deflateRawSync } from 'node:zlib'
import { XmsgError } from '../wire/errors.js'

/** One time for every member, so that the same content gives the same hash: noon on 1 January 2000. */
const DOS_TIME = (((20 << 9) | (1 << 5) | 1) << 16) | (12 << 11)
/** Compressing less than this costs more time than the bytes that it saves are worth. */
const MIN_COMPRESSED_BYTES = 256
const MAX_32_BITS = 0xffff_ffff
const MAX_16_BITS = 0xffff
const [STORED, DEFLATED] = [0, 8]
const [SIZES_FOLLOW, NAME_IS_UTF_8] = [1 << 3, 1 << 11]
const [VERSION, VERSION_ZIP64, MADE_ON_UNIX] = [20, 45, 3 << 8]

interface Member {
  name: Buffer
  mode: number
  flags: number
  method: number
  offset: number
  checksum: number
  storedSize: number
  size: number
  /** Its sizes take 64 bits. */
  isHuge?: boolean
}

type Field = readonly [width: 2 | 4 | 8, value: number]

/** Little-endian numbers, each after its width in bytes. */
function fields(...values: Field[]): Buffer {
  const bytes = Buffer.allocUnsafe(values.reduce((sum, [width]) => sum + width, 0))
  let at = 0
  for (const [width, value] of values) {
    if (width === 8) at = bytes.writeBigUInt64LE(BigInt(value), at)
    else if (value <= MAX_32_BITS) at = bytes.writeUIntLE(value, at, width)
    else throw new XmsgError('payload_too_large', 'the zip would take over 4 GiB; send a part of the folder')
  }
  return bytes
}

/** What a member's header and its entry in the directory have in common. */
// prettier-ignore
function description({ flags, method, checksum, storedSize, size, name, isHuge }: Member): Field[] {
  const [version, stored, whole, extraBytes] = isHuge ? [VERSION_ZIP64, MAX_32_BITS, MAX_32_BITS, 20] : [VERSION, storedSize, size, 0]
  return [[2, version], [2, flags], [2, method], [4, DOS_TIME], [4, checksum], [4, stored], [4, whole], [2, name.length], [2, extraBytes]]
}

/** What ends both of those. */
function nameAndExtra({ name, isHuge, size, storedSize }: Member): Buffer[] {
  return isHuge ? [name, fields([2, 1], [2, 16], [8, size], [8, storedSize])] : [name]
}

/** Only for more members than 16 bits can count. */
// prettier-ignore
function zip64End(count: number, size: number, offset: number): Buffer {
  return fields(
    [4, 0x06064b50], [8, 44], [2, MADE_ON_UNIX | VERSION_ZIP64], [2, VERSION_ZIP64], [4, 0], [4, 0],
    [8, count], [8, count], [8, size], [8, offset],
    [4, 0x07064b50], [4, 0], [8, offset + size], [4, 1],
  )
}

/** Members are added one at a time, and `take` gives the bytes that have been made so far. */
export class ZipWriter {
  private pending: Buffer[] = []
  private offset = 0
  private readonly members: Member[] = []

  take(): Buffer {
    const bytes = Buffer.concat(this.pending)
    this.pending = []
    return bytes
  }

  /** A folder's path ends with a slash. */
  add(path: string, mode: number, bytes: Buffer = Buffer.alloc(0)): void {
    const deflated =
      bytes.length < MIN_COMPRESSED_BYTES ? bytes : deflateRawSync(bytes, { chunkSize: bytes.length })
    const stored = deflated.length < bytes.length ? deflated : bytes
    const method = stored === bytes ? STORED : DEFLATED
    this.begin(path, {
      mode,
      method,
      flags: 0,
      checksum: crc32(bytes),
      size: bytes.length,
      storedSize: stored.length,
    })
    this.write(stored)
  }

  /** Adds a large file, of at most `size` bytes, and gives the zip's bytes as it goes. */
  async *addStream(
    path: string,
    mode: number,
    size: number,
    chunks: Iterable<Buffer>,
  ): AsyncGenerator<Buffer> {
    const member = this.begin(path, {
      mode,
      method: DEFLATED,
      flags: SIZES_FOLLOW,
      checksum: 0,
      size: 0,
      storedSize: 0,
      isHuge: size >= MAX_32_BITS,
    })
    function* counted(): Generator<Buffer> {
      for (const chunk of chunks) {
        member.size += chunk.length
        member.checksum = crc32(chunk, member.checksum)
        yield chunk
      }
    }
    // Reading reports an error.
    const deflated = pipeline(
      Readable.from(counted(), { objectMode: false }),
      createDeflateRaw({ chunkSize: 256 * 1024 }),
      () => {},
    )
    for await (const chunk of deflated as AsyncIterable<Buffer>) {
      member.storedSize += chunk.length
      this.write(chunk)
      yield this.take()
    }
    const width = member.isHuge ? 8 : 4
    this.write(
      fields([4, 0x08074b50], [4, member.checksum], [width, member.storedSize], [width, member.size]),
    )
  }

  // prettier-ignore
  end(comment = ''): Buffer {
    const [start, count, text] = [this.offset, this.members.length, Buffer.from(comment)]
    for (const member of this.members) {
      const place = [[2, 0], [2, 0], [2, 0], [4, member.mode * 2 ** 16], [4, member.offset]] as const
      this.write(fields([4, 0x02014b50], [2, MADE_ON_UNIX | VERSION], ...description(member), ...place), ...nameAndExtra(member))
    }
    const [size, shown] = [this.offset - start, Math.min(count, MAX_16_BITS)]
    if (count >= MAX_16_BITS) this.write(zip64End(count, size, start))
    this.write(fields([4, 0x06054b50], [4, 0], [2, shown], [2, shown], [4, size], [4, start], [2, text.length]), text)
    return this.take()
  }

  private begin(path: string, facts: Omit<Member, 'name' | 'offset'>): Member {
    const member = {
      ...facts,
      flags: facts.flags | NAME_IS_UTF_8,
      name: Buffer.from(path),
      offset: this.offset,
    }
    this.members.push(member)
    this.write(fields([4, 0x04034b50], ...description(member)), ...nameAndExtra(member))
    return member
  }

  private write(...parts: Buffer[]): void {
    for (const part of parts) {
      this.pending.push(part)
      this.offset += part.length
    }
  }
}
