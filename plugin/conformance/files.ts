// The files that a case declares, as values for its steps and, where it asks, on disk.
import { execFileSync } from 'node:child_process'
import { createCipheriv, createHash } from 'node:crypto'
import { linkSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Ref } from '../wire/types.js'
import type { ConformanceFile } from './types.js'
import { fill, type Fields } from './values.js'

interface CaseFile extends Ref {
  ref: Ref
  bytes: Buffer
  text: string
  base64: string
  path: string
}

function noise(seed: string, size: number): Buffer {
  const key = createHash('sha256').update(seed).digest()
  return createCipheriv('aes-256-ctr', key, Buffer.alloc(16)).update(Buffer.alloc(size))
}

function bytesOf(seed: string, file: ConformanceFile, scope: Fields): Buffer {
  if (file.noise) return noise(seed, file.noise)
  if (file.join) return Buffer.concat(file.join.map((part) => fill(`\${${part}.bytes}`, scope) as Buffer))
  return file.hex ? Buffer.from(file.hex, 'hex') : Buffer.from(file.text ?? '')
}

function putOnDisk(kind: ConformanceFile['on_disk'], path: string, bytes: Buffer, target?: string): void {
  mkdirSync(dirname(path), { recursive: true })
  if (kind === 'folder') mkdirSync(path)
  else if (kind === 'fifo') execFileSync('mkfifo', [path])
  else if (kind === 'symlink') symlinkSync(target ?? 'nowhere', path)
  else if (target) linkSync(target, path)
  else writeFileSync(path, bytes)
}

/** `scope` holds the files declared before this one. Noise differs by `folder`, so that no two runs share it. */
export function makeFile(key: string, file: ConformanceFile, folder: string, scope: Fields): CaseFile {
  const unit = bytesOf(join(folder, key), file, scope)
  const bytes = file.repeat ? Buffer.alloc(unit.length * file.repeat, unit) : unit
  const ref = {
    name: file.name ?? key,
    size: bytes.length,
    media_type: file.media_type ?? 'application/octet-stream',
    sha256: createHash('sha256').update(bytes).digest('hex'),
  }
  const path = file.at ? (fill(file.at, scope) as string) : join(folder, ref.name)
  if (file.on_disk) putOnDisk(file.on_disk, path, bytes, fill(file.link_to, scope) as string | undefined)
  return {
    ...ref,
    ref,
    bytes,
    path,
    get text() {
      return bytes.toString()
    },
    get base64() {
      return bytes.toString('base64')
    },
  }
}
