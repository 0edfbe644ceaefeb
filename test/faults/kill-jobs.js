// The work that kill.test.js interrupts. A job is one file going to a recipient; it notes what the daemon
// has acknowledged, so that the next daemon can be held to that.
import assert from 'node:assert/strict'
import { MIB, post, revoke, seededBytes } from '../support/store.js'
import { http, must, sha256 } from '../support/wire.js'
import { SEED } from './support.js'

const CHUNK_BYTES = 100_000

const UPLOAD_KINDS = {
  inline: {
    maxSize: 20_000,
    upload: (job, { alice }) => alice.attach('file', job.bytes),
    send: (job, { alice }) => alice.send('bob', [job.ref], job.fields),
  },

  reply: {
    maxSize: 20_000,
    recipient: 'alice',
    upload: (job, { bob }) => bob.attach('file', job.bytes),
    async send(job, { bob }) {
      const answer = await bob.reply(job.original, [job.ref], job.fields)
      return { ...answer, message_id: answer.reply?.pushedMessageId }
    },
  },

  chunks: {
    maxSize: 6 * CHUNK_BYTES,
    async upload(job, { alice, progressed }) {
      const finalise = () => alice.call('attach', { upload: job.id, name: 'file', sha256: job.ref.sha256 })
      // From the last acknowledged chunk: a daemon that had lost it would answer `conflict`.
      while (job.held < job.bytes.length) {
        const chunk = job.bytes.subarray(job.held, job.held + CHUNK_BYTES)
        job.held = must(await alice.chunk(job.id, job.held, chunk)).size
        progressed()
      }
      return must(await finalise()).attachment
    },
    send: (job, { alice }) => alice.send('bob', [job.ref], job.fields),
  },

  stream: {
    maxSize: 4 * MIB,
    upload: async (job, { box }) => (await post(box, job.bytes)).json,
    async send(job, { box }) {
      const json = { from: 'tester', to: 'bob', attachments: [job.ref], ...job.fields }
      const answer = await http(box.sockets.http, 'POST', '/v1/messages', { json })
      return { status: answer.status === 202 ? 'ok' : 'error', ...answer.json }
    },
  },
}

export class Job {
  held = 0
  uploaded = false
  messageId
  revoked = false

  /** `original` is a message that a reply can answer. */
  constructor(id, draw, original) {
    const [name, kind] = Object.entries(UPLOAD_KINDS)[draw(4)]
    // One file in four is the usual one of its kind, and replaces the stored copy under earlier messages.
    const isUsual = draw(4) === 0
    // Its recipient revokes one in three of the others. Their bytes are theirs alone, so nothing else allows a read.
    this.toRevoke = !isUsual && draw(3) === 0
    const [content, size] = isUsual ? [name, kind.maxSize] : [`${SEED} ${id}`, 16 + draw(kind.maxSize)]
    const bytes = seededBytes(content, size)
    const ref = { name: 'file', size, media_type: 'application/octet-stream', sha256: sha256(bytes) }
    const fields = { text: id, idempotency_key: id }
    Object.assign(this, { id, kind, bytes, ref, fields, original, recipient: kind.recipient ?? 'bob' })
  }

  async run(actors) {
    if (!this.uploaded) {
      assert.deepEqual(await this.kind.upload(this, actors), this.ref)
      this.uploaded = true
      actors.progressed()
    }
    const { message_id } = must(await this.kind.send(this, actors))
    assert.equal(message_id, this.messageId ?? message_id, `${this.id}: a retry gave another message`)
    this.messageId = message_id
    actors.progressed()
    if (!this.toRevoke || this.revoked) return
    must(await revoke(actors[this.recipient], message_id))
    this.revoked = true
    actors.progressed()
  }

  /** Finishes the job after a restart. Gives true if the kill had cut off its upload. */
  async resume(actors) {
    // If the store takes a Ref whose upload was never answered, the whole file must be behind it.
    const answer = this.uploaded ? undefined : await this.kind.send(this, actors)
    if (answer?.status === 'ok') Object.assign(this, { uploaded: true, messageId: answer.message_id })
    else if (answer) assert.equal(answer.error, 'not_found')
    const cutOff = !this.uploaded
    await this.run(actors)
    return cutOff
  }

  async readBack(actors) {
    if (this.toRevoke) return this.#checkRevoked(actors[this.recipient])
    const bytes = await actors[this.recipient].readAll(this.messageId)
    assert.ok(bytes.equals(this.bytes), `${this.id}: the file read back differs`)
  }

  async #checkRevoked(recipient) {
    const answers = await Promise.all([
      recipient.read(this.messageId),
      recipient.call('read_attachment', { sha256: this.ref.sha256 }),
      recipient.send('alice', [this.ref]),
    ])
    assert.deepEqual(
      answers.map(({ error }) => error),
      ['gone', 'not_found', 'not_found'],
      `${this.id}: revoked`,
    )
  }
}
