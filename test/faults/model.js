// Who may read what, as plainly as it can be said. People and files are numbers; a refusal is its error code.
import { IDEMPOTENCY_TTL, REPLY_TTL } from '../support/clocked.js'

export class Model {
  now = 0
  /** Messages and replies, oldest first. */
  items = []
  #stagedUntil = new Map()

  attach(person, file, until = this.now + IDEMPOTENCY_TTL) {
    const key = `${person} ${file}`
    this.#stagedUntil.set(key, Math.max(until, this.#stagedUntil.get(key) ?? 0))
  }

  /** The live items to which a person is a party, newest first. */
  itemsOf(person) {
    return this.items.filter((item) => item.parties.includes(person) && item.expires > this.now).reverse()
  }

  /** Whether a person may read a file by its hash, and send it. */
  holds(person, file) {
    const staged = this.#stagedUntil.get(`${person} ${file}`) > this.now
    return staged || this.itemsOf(person).some((item) => item.files.includes(file))
  }

  send(from, to, files, kind = 'message') {
    if (!files.every((file) => this.holds(from, file))) return 'not_found'
    this.items.push({ kind, parties: [from, to], files, expires: this.now + REPLY_TTL, swept: false })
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
    if (item.expires <= this.now) return 'gone'
    this.attach(person, item.files[index], Math.min(this.now + IDEMPOTENCY_TTL, item.expires))
    return item.files[index]
  }

  sweep() {
    for (const item of this.items) item.swept = item.expires <= this.now
  }
}
