// What the decoder of each method is given, and what it gives.

export interface Packed {
  size: number
  /** Exactly these bytes. Throws if the file ends before them. */
  read(offset: number, length: number): Buffer
  /** The next few bytes, and at least one. */
  chunkAt(offset: number): Buffer
}

/** Unpacks the stream at `start`. `unchecked` says that it holds data, but no checksum that was verified. */
export type Decoder = (
  packed: Packed,
  start: number,
  write: (bytes: Uint8Array) => void,
) => Promise<{ end: number; unchecked?: boolean }> | { end: number; unchecked?: boolean }
