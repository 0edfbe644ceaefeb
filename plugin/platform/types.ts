import type { Stats } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import type { Socket } from 'node:net'

/** Finds out which process is calling. */
export interface ProcessTracer {
  /** Who connected to a Unix socket. `pid` is 0 for a process outside this PID namespace. */
  peerOf(socket: Socket): { pid: number; uid: number } | undefined
  /** A process and up to `parents` of its ancestors, nearest first, as keys that a reused pid does not repeat. */
  lineageOf(pid: number, parents: number): string[]
  /** The real path of the program that a process runs. */
  executableOf(pid: number): Promise<string | undefined>
}

/** A file that has been found but not opened, so that it can be checked first. */
export interface LocatedFile {
  stats: Stats
  /** With every symlink on the way resolved. */
  realPath: string
  /** Opens the very file that `stats` describes, for reading. */
  open(): Promise<FileHandle>
  /** Ends the look-up. A handle from `open` stays open. */
  close(): Promise<void>
}

/** A folder that is held open. On Linux, a symlink that is put in its place later leads nowhere. */
export interface HeldFolder {
  /** The path by which to reach an entry of the folder, or the folder itself. */
  pathOf(name?: string): string
  sync(): Promise<void>
  close(): Promise<void>
}

/** All that differs between operating systems. */
export interface Platform {
  /** The kernel would silently cut a longer path of a Unix socket. */
  readonly maxSocketPathBytes: number
  /** Absent where a caller can't be known by its process. */
  readonly tracer?: ProcessTracer
  /** The user whose daemon is at the other end of `socket`, which was connected to `path`; undefined if unsure. */
  listenerUid(socket: Socket, path: string): number | undefined
  /** Never blocks on a FIFO or a device. */
  locateFile(path: string, options: { followSymlink: boolean }): Promise<LocatedFile>
  /** Where the file lies that was opened by `path`, with every symlink resolved. */
  realPathOf(fd: number, path: string): string
  holdFolder(path: string, options: { followSymlink: boolean }): Promise<HeldFolder>
}
