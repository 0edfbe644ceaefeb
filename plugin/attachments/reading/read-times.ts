import type { Host, Principal } from '../../contract.js'
import { messageOf } from '../../utilities/thrown.js'
import type { Files, ItemFile } from '../store/files.js'

/** How long a time may wait in memory, so that many are written together. A crash loses those that are waiting. */
const SAVE_AFTER_MS = 100
const TIMES_A_TURN = 256

type Place = Pick<ItemFile, 'item' | 'position'>
/** A file that was read. `sender` is its item's, and is given where the caller has already looked it up. */
type ReadFile = Place & Pick<ItemFile, 'read_at'> & { sender?: Principal }

function keyOf({ item, position }: Place): string {
  return `${item}/${position}`
}

/**
 * When each file was first read by someone other than its sender. The time is kept in memory and written soon
 * afterwards, so that a read neither waits for the disk nor fails when the disk is full.
 */
export class ReadTimes {
  readonly #unsaved = new Map<string, Place & { time: number }>()
  #timer: NodeJS.Timeout | undefined

  constructor(
    private readonly host: Host,
    private readonly files: Files,
  ) {}

  of(file: ReadFile): number | undefined {
    return file.read_at ?? this.#unsaved.get(keyOf(file))?.time
  }

  /** `reader` is undefined for an anonymous caller. */
  noteRead(file: ReadFile, reader: Principal | undefined): void {
    if (this.of(file) !== undefined || this.#isSender(file, reader)) return
    this.#unsaved.set(keyOf(file), { item: file.item, position: file.position, time: this.host.now() })
    this.#timer ??= setTimeout(() => void this.save(), SAVE_AFTER_MS).unref()
  }

  /** Inside the write that stores the forwarding item, so that a send that fails notes nothing. */
  noteForward(file: ReadFile, forwarder: Principal): void {
    if (file.read_at !== null || this.#isSender(file, forwarder)) return
    this.files.markRead(file, this.of(file) ?? this.host.now())
  }

  /** Never rejects: what can't be written stays in memory for the next attempt. */
  async save(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const waiting = [...this.#unsaved.values()]
    try {
      for (let start = 0; start < waiting.length; start += TIMES_A_TURN) {
        const batch = waiting.slice(start, start + TIMES_A_TURN)
        await this.host.writeBulk(() => batch.forEach((read) => this.files.markRead(read, read.time)))
        for (const read of batch) this.#unsaved.delete(keyOf(read))
      }
    } catch (error) {
      this.host.log.warn(
        { cause: messageOf(error) },
        'the times of reads were not saved; the next sweep tries again',
      )
    }
  }

  #isSender({ item, sender }: ReadFile, caller: Principal | undefined): boolean {
    return caller !== undefined && caller.id === (sender ?? this.host.item(item)?.sender)?.id
  }
}
