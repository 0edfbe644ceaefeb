// The messages and files of a database, as its owner sees them. Reading here leaves no trace that an agent could see.
import { createHash } from 'node:crypto'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Database } from 'better-sqlite3'
import { fileAt, filesOfItem, type SentFile } from '../../attachments/reading/item-files.js'
import { BYTES_A_SNAPSHOT, type ContentReader, contentReader } from '../../attachments/store/contents.js'
import { openStore, type Store } from '../../attachments/store/index.js'
import { refOf } from '../../attachments/store/stored-file.js'
import { outcomeOf } from '../../host/messaging/wire-forms.js'
import { History, type ItemPlace } from '../../host/store/history.js'
import { ItemTable } from '../../host/store/items.js'
import { statements } from '../../sql/statements.js'
import type { Bytes } from '../../views/tree.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { openCurrentSchema } from './database.js'
import { isCalled, nameOf } from './parties.js'

interface LoggedFile extends Ref {
  index: number
  state: 'unread' | 'read' | 'arriving' | 'revoked' | 'purged'
  read_at?: number
  revoked_at?: number
  purged_at?: number
}

export interface LoggedMessage {
  message_id: string
  in_reply_to?: string
  created_at: number
  from: string
  to: string
  text: string
  /** When the owner replaced the text. */
  purged_at?: number
  outcome: string
  attachments: LoggedFile[]
}

export interface MessageFilter {
  /** Epoch seconds. */
  since?: number
  /** Either party. */
  agent?: string
}

function loggedFile(file: SentFile): LoggedFile {
  const facts = { index: file.position, ...refOf(file), read_at: file.read_at ?? undefined }
  switch (file.state) {
    case 'stored':
      return { ...facts, state: file.read_at === null ? 'unread' : 'read' }
    case 'arriving':
      return { ...facts, state: 'arriving' }
    case 'revoked': {
      const purged_at = file.purged_at ?? undefined
      return { ...facts, state: purged_at ? 'purged' : 'revoked', revoked_at: file.revoked_at, purged_at }
    }
  }
}

/** Why a file's bytes are not here, if they are not. */
export function absenceOf({ state }: LoggedFile): XmsgError | undefined {
  if (state === 'arriving') return new XmsgError('unavailable', 'it is still arriving from another node')
  return state === 'revoked' || state === 'purged' ? new XmsgError('gone', `it was ${state}`) : undefined
}

export class StoredMessages {
  readonly history: History
  readonly #items: ItemTable
  readonly #store: Store
  readonly #read: ContentReader

  static async with<T>(path: string, use: (messages: StoredMessages) => Promise<T>): Promise<T> {
    const db = openCurrentSchema(path)
    return use(new StoredMessages(db)).finally(() => db.close())
  }

  private constructor(readonly db: Database) {
    const sql = statements(db)
    this.history = new History(sql)
    this.#items = new ItemTable(sql)
    this.#store = openStore(db)
    this.#read = contentReader(db)
  }

  /** The messages at these places that pass the filter, as one moment has them. */
  at(places: ItemPlace[], { since = 0, agent }: MessageFilter): LoggedMessage[] {
    const describe = ({ id, created_at, purged_at }: ItemPlace): LoggedMessage[] => {
      const item = created_at >= since && this.#items.get(id)
      if (!item || !(isCalled(item.sender, agent) || isCalled(item.recipient, agent))) return []
      const message = {
        message_id: id,
        in_reply_to: item.inReplyTo ?? undefined,
        created_at,
        from: nameOf(item.sender),
        to: nameOf(item.recipient),
        text: item.text,
        purged_at: purged_at ?? undefined,
        outcome: outcomeOf(item),
        attachments: item.extras.fields.attachments ? this.#filesOf(id).map(loggedFile) : [],
      }
      return [message]
    }
    return this.db.transaction(() => places.flatMap(describe))()
  }

  /** Those that pass the filter, oldest first, in batches. It ends at the position `last`. */
  *batches(
    filter: MessageFilter,
    last = this.history.latest()[0]?.position ?? 0,
  ): Generator<LoggedMessage[], void> {
    let position = filter.since === undefined ? 0 : (this.history.startOf(filter.since) ?? last)
    while (position < last) {
      const places = this.history.after(position).filter((place) => place.position <= last)
      yield this.at(places, filter)
      position = places.at(-1)?.position ?? last
    }
  }

  /** A message's files, or the one at `index`. */
  filesOf(id: string, index?: number): LoggedFile[] {
    if (!this.history.placeOf(id))
      throw new XmsgError('not_found', 'no message has this id, or it has expired; `store log` lists them')
    const files = this.#filesOf(id)
    if (files.length === 0) throw new XmsgError('not_found', `message ${id} has no files`)
    return (index === undefined ? files : [fileAt(files, index)]).map(loggedFile)
  }

  /** Read from its start, a file fails instead of ending if it does not match its hash. */
  bytesOf({ sha256, size }: Ref): Bytes {
    const read = (start: number, end: number): Buffer[] => {
      const pieces = this.#read(sha256, start, Math.min(end, size))
      if (!pieces) throw new XmsgError('gone', 'it was revoked, or has expired')
      return pieces
    }
    return {
      size,
      slice: (offset, length) =>
        new Promise((resolve) => resolve(Buffer.concat(read(offset, offset + length)))),
      async *chunks(from = 0) {
        const hash = from === 0 ? createHash('sha256') : undefined
        for (let start = from; start < size; start += BYTES_A_SNAPSHOT) {
          // A turn of the event loop, in which a signal can be taken.
          await nextTurn()
          for (const piece of read(start, start + BYTES_A_SNAPSHOT)) {
            hash?.update(piece)
            yield piece
          }
        }
        if (hash && hash.digest('hex') !== sha256)
          throw new XmsgError('integrity', 'its stored bytes do not match its hash; run `store verify`')
      },
    }
  }

  #filesOf(id: string): SentFile[] {
    return filesOfItem({ store: this.#store }, id)
  }
}
