import type { Readable } from 'node:stream'
import type { ReadOptions } from '../views/questions/read/request.js'
import type { SearchOptions } from '../views/questions/search/request.js'
import type { DeliveryStatus, Range, Ref } from '../wire/types.js'
import type { Question } from '../views/question.js'
import type { QUESTIONS } from '../views/questions/index.js'
import type { ContentBlock, Facts } from '../views/types.js'

export type { ContentBlock, ReadOptions, SearchOptions }

export interface SessionLimits {
  maxFileBytes: number
  maxFiles: number
  /** How many files one `describe` takes. */
  maxPerMessage: number
  /** For an upload into memory; `maxFileBytes` holds for one into the session. */
  maxUploadBytes: number
  maxChunkBytes: number
  maxOpenUploads: number
  /** Counted from an upload's last chunk. */
  uploadTtlSeconds: number
  /** The most bytes of the text that a read or a search shows. */
  maxResultBytes: number
  maxResultLines: number
  /** The most bytes of a picture, before base64. */
  maxImageBytes: number
  /** How many long messages an MCP server keeps whole, and their bytes together. The oldest make room. */
  maxMessageTexts: number
  maxMessageTextBytes: number
}

export interface PublishGrant {
  /** The origin of Kubo's RPC API. By default Kubo's own, `http://127.0.0.1:5001`. */
  kuboApi?: string
  /** How long Kubo may neither take nor send a byte. By default 30. */
  timeoutSeconds?: number
}

/** A file of a message, by its place there or by its content. */
export type FileAddress = { messageId: string; index: number } | { sha256: string }

/** What a session needs of a client. Without `listAttachments`, a message's file needs its whole id. */
export interface SessionClient {
  readAttachment(file: FileAddress & { offset?: number; length?: number }): Promise<Range>
  download(file: FileAddress & { start?: number }): Promise<{ attachment: Ref; body: Readable }>
  status?(query: { messageId: string }): Promise<DeliveryStatus>
  listAttachments?(query: {
    cursor?: string
    limit?: number
  }): Promise<{ attachments: { message_id: string; attachment: Pick<Ref, 'sha256'> }[]; cursor?: string }>
}

export interface SessionOptions {
  sessionId: string
  stateDir?: string
  memoryDir?: string
  /** Where a sandbox sees the memory folder. */
  workspaceMount?: string
  acceptsImages?: boolean
  /** Without it, nothing is ever published. */
  publish?: PublishGrant
  /** Lets ids name the files of the caller's messages too. */
  client?: SessionClient
  limits?: Partial<SessionLimits>
  /** With `refuse`, a file that looks like a secret is not added. By default XMSG_SECRETS, else `warn`. */
  secrets?: 'warn' | 'refuse'
}

export interface FileRecord {
  /** The SHA-256 of the content. */
  id: string
  name: string
  size: number
  mediaType: string
  /** Epoch seconds. For a message's file that was not kept: the message's time. */
  createdAt: number
}

/** An id or at least its first 12 digits, with or without `attachment:`, or a file's place in a message. */
export type FileLocator = string | { messageId: string; index: number }

/** A file. Without `index`: a message's only file, or all of them for a question that can cover several. */
export type SearchLocator = string | { messageId: string; index?: number }

export type AddInput = { mediaType?: string } & (
  { name: string; data: Uint8Array | AsyncIterable<Uint8Array> } | { path: string; name?: string }
)

export interface AddedFile extends FileRecord {
  /** What a folder holds and its zip does not, each with the reason. */
  leftOut?: string[]
  /** Of what looks like a password, token or key, or of files that git ignores. */
  warning?: string
}

export interface Description {
  text: string
  attachments: (FileRecord | { id: string; name?: string; unavailable: true })[]
}

/** What a transcript stores of a read. It never holds content. */
export interface Durable extends Facts {
  attachment: FileRecord
  untrusted: true
}

export interface ReadResult {
  /** MCP content blocks for the model: `durable` as JSON, then the image or the text. */
  content: ContentBlock[]
  durable: Durable
}

export interface SearchResult {
  /** `durable` as JSON, then the lines that match. */
  content: ContentBlock[]
  /** A search of all of a message's files has `messageId` in place of `attachment`. */
  durable: Omit<Durable, 'attachment'> & { attachment?: FileRecord; messageId?: string }
}

export interface CallOptions {
  /** Cancels the call, and stops any parser that works for it. */
  signal?: AbortSignal
}

type MethodOf<Declared> =
  Declared extends Question<infer Options, infer Extra>
    ? (
        file: SearchLocator,
        ...options: object extends Options
          ? [options?: Options, call?: CallOptions]
          : [options: Options, call?: CallOptions]
      ) => Promise<SearchResult & { durable: Partial<Extra> }>
    : never

/** A method for each question that can be asked of a file, such as `search`. */
export type Questions = {
  [Name in Exclude<keyof typeof QUESTIONS, 'read'>]: MethodOf<(typeof QUESTIONS)[Name]>
} & {
  read(file: SearchLocator, options?: ReadOptions, call?: CallOptions): Promise<ReadResult>
}

export interface WriteOptions {
  fromAttachment: FileLocator
  /** Writes this member of the archive, not the archive. */
  member?: string
  overwrite?: boolean
  /** Unpacks the archive, or its folder `member`, into a new folder. Of a lone compressed file, it writes the file inside. */
  extract?: boolean
  signal?: AbortSignal
}

export interface MemoryFile {
  path: string
  workspacePath?: string
  size: number
}

export interface Extracted extends MemoryFile {
  /** How many were written. `size` is their sum. */
  files: number
  /** What the archive holds and the folder does not, each with the reason. */
  left_out?: string[]
  warning?: string
}

export interface Published {
  cid: string
  url: string
}

export type UploadTarget = { name: string; mediaType?: string } | { memoryPath: string; overwrite?: boolean }

export interface Upload {
  uploadId: string
  maxChunkBytes: number
  expiresAt: number
}

/** The files of one conversation. Every method rejects with an XmsgError. */
export interface Session extends Questions {
  /** A path that names a folder is added as `NAME.zip`. */
  add(input: AddInput): Promise<AddedFile>
  /** Oldest first. */
  list(): Promise<FileRecord[]>
  describe(ids: readonly (string | { id: string; name?: string })[]): Promise<Description>
  write(target: string, options: WriteOptions & { extract: true }): Promise<Extracted>
  write(target: 'ipfs://', options: WriteOptions): Promise<Published>
  write(target: `~/memory/${string}`, options: WriteOptions): Promise<MemoryFile>
  write(target: string, options: WriteOptions): Promise<MemoryFile | Published>
  /** Copies a message's file into the session, where it outlasts the message. */
  keep(file: FileLocator): Promise<FileRecord>
  beginFileUpload(upload: { size: number; target: UploadTarget }): Promise<Upload>
  appendFileUploadChunk(chunk: {
    uploadId: string
    offset: number
    data: Uint8Array
  }): Promise<{ size: number }>
  commitFileUpload(upload: { uploadId: string; sha256?: string }): Promise<FileRecord | MemoryFile>
  abortFileUpload(upload: { uploadId: string }): Promise<void>
  remove(id: string): Promise<void>
  /** Removes the session's folder, uploads included. Memory stays. */
  destroy(): Promise<void>
}
