// Who may read what, as plainly as it can be said. People and files are numbers; a refusal is its error code.
import { IDEMPOTENCY_TTL, REPLY_TTL } from '../support/clocked.js'

export class Model {
  now = 0
  /** Messages and replies, oldest first. */
  items = []
  #stagedUntil = new Map()

  attach(person, file) {
    this.#stagedUntil.set(`${person} ${file}`, this.now + IDEMPOTENCY_TTL)
  }

  /** The live items to which a person is a party, newest first. */
  itemsOf(person) {
    return this.items.filter((item) => item.parties.includes(person) && item.expires > this.now).reverse()
  }

  /** Whether a person may read a file by its hash, and send it. */
  holds(person, file) {
    const staged = this.#stagedUntil.get(`${person} ${file}`) > this.now
    const granted = this.items
      .flatMap((item) => item.slots)
      .some((slot) => slot.file === file && !slot.revoked && slot.grantedUntil[person] > this.now)
    return staged || granted || this.carries(person, file)
  }

  /** Whether one of a person's live items still carries a file. */
  carries(person, file) {
    return this.itemsOf(person).some((item) => item.slots.some((slot) => slot.file === file && !slot.revoked))
  }

  send(from, to, files, kind = 'message') {
    if (!files.every((file) => this.holds(from, file))) return 'not_found'
    const slots = files.map((file) => ({ file, revoked: false, revokers: new Set(), grantedUntil: {} }))
    this.items.push({ kind, parties: [from, to], files, slots, expires: this.now + REPLY_TTL, swept: false })
    return 'ok'
  }

  reply(from, item, files) {
    if (item.expires <= this.now) return 'not_found'
    if (!item.parties.includes(from)) return 'denied'
    return this.send(from, item.parties[item.parties[0] === from ? 1 : 0], files, 'reply')
  }

  /** Gives the file. A reply is open to anyone who has its id, and reading from it lets them send the file on. */
  read(person, item, index) {
    if (item.swept) return 'not_found'
    if (item.kind === 'message' && !item.parties.includes(person)) return 'denied'
    if (index >= item.files.length) return 'not_found'
    const slot = item.slots[index]
    if (item.expires <= this.now || slot.revoked) return 'gone'
    slot.grantedUntil[person] = Math.min(this.now + IDEMPOTENCY_TTL, item.expires)
    return slot.file
  }

  /** Of one file, or without an index of all. Gives, for each, whether the person's items still carry its bytes. */
  revoke(person, item, index) {
    if (item.expires <= this.now) return 'not_found'
    if (!item.parties.includes(person)) return 'denied'
    if (index >= item.files.length) return 'not_found'
    const slots = index === undefined ? item.slots : [item.slots[index]]
    for (const slot of slots) {
      slot.revoked = true
      if (!slot.revokers.has(person)) this.#stagedUntil.delete(`${person} ${slot.file}`)
      slot.revokers.add(person)
    }
    return slots.map(({ file }) => this.carries(person, file))
  }

  sweep() {
    for (const item of this.items) item.swept = item.expires <= this.now
  }
}
