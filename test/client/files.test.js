import { createHash, randomBytes } from 'node:crypto'
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import t from 'tap'
import { overEachTransport } from './transports.js'

const MiB = 1024 * 1024
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex')

overEachTransport(t, ['--max-attachment-bytes', '4MiB'], async (t, { box, connectAs }) => {
  const client = await connectAs(t, 'alice')

  async function sendToSelf(input) {
    const ref = await client.attach(input)
    const { message_id } = await client.send({ to: 'alice', text: ref.name, attachments: [ref] })
    return { ref, file: { messageId: message_id, index: 0 } }
  }

  async function bytesOf(file) {
    return buffer((await client.download(file)).body)
  }

  await t.test(
    'files on both sides of the sizes where the transport changes read back exactly',
    async (t) => {
      for (const size of [0, 1, 65_537, 262_144, 262_145, 3 * MiB]) {
        const data = randomBytes(size)
        const { ref, file } = await sendToSelf({ name: 'a b+c&d=é#.bin', data })
        t.same(ref, {
          name: 'a b+c&d=é#.bin',
          size,
          media_type: 'application/octet-stream',
          sha256: sha256(data),
        })
        t.equal(sha256(await bytesOf(file)), ref.sha256, `${size} bytes by index`)
        t.equal(sha256(await bytesOf({ sha256: ref.sha256 })), ref.sha256, `${size} bytes by hash`)
      }
    },
  )

  await t.test('a download starts anywhere, also inside a character', async (t) => {
    for (const repeats of [10, 400_000]) {
      const data = Buffer.from(`\ufeff${'😀é'.repeat(repeats)}`)
      const { file } = await sendToSelf({ name: 'faces.txt', data })
      for (const start of [0, 1, 6, data.length - 3, data.length]) {
        t.ok((await bytesOf({ ...file, start })).equals(data.subarray(start)), `from ${start}`)
      }
      await t.rejects(client.download({ ...file, start: data.length + 1 }), { code: 'bad_request' })
    }
  })

  await t.test('a download that is dropped halfway leaves the client usable', async (t) => {
    const { ref, file } = await sendToSelf({ name: 'long.bin', data: randomBytes(3 * MiB) })
    let seen = 0
    for await (const chunk of (await client.download(file)).body) if ((seen += chunk.length) > MiB) break
    t.equal(sha256(await bytesOf(file)), ref.sha256)
  })

  await t.test('a path gives the name and media type, and progress reaches the size', async (t) => {
    const path = join(box.dir, 'table.csv')
    writeFileSync(path, 'a,b\n'.repeat(200_000))
    let sent = 0
    const ref = await client.attach({ path, onProgress: (bytes) => (sent = bytes) })
    t.has(ref, { name: 'table.csv', media_type: 'text/csv', size: 800_000 })
    t.equal(sent, 800_000)
    t.has(await client.attach({ path, name: 'b.dat', mediaType: 'Text/Plain; charset=UTF-8' }), {
      name: 'b.dat',
      media_type: 'text/plain',
    })
  })

  await t.test('a growing log goes as it was, and a file that hides its size goes whole', async (t) => {
    const path = join(box.dir, 'build.log')
    const before = randomBytes(MiB)
    writeFileSync(path, before)
    const ref = await client.attach({ path, onProgress: () => appendFileSync(path, 'more\n') })
    t.equal(ref.sha256, sha256(before))
    t.equal(
      (await client.attach({ path: '/proc/self/cmdline' })).sha256,
      sha256(readFileSync('/proc/self/cmdline')),
    )
  })

  await t.test(
    'a source that is too large, fails or misses its size is refused with the cause',
    async (t) => {
      const tooLarge = { code: 'payload_too_large', detail: /--max-attachment-bytes/ }
      await t.rejects(client.attach({ name: 'a', data: Buffer.alloc(4 * MiB + 1) }), tooLarge)

      async function* endless() {
        for (;;) yield Buffer.alloc(MiB)
      }
      await t.rejects(client.attach({ name: 'a', data: endless() }), tooLarge)

      for (const size of [10, MiB]) {
        async function* failing() {
          yield Buffer.alloc(size)
          throw new Error('the tape snapped')
        }
        await t.rejects(client.attach({ name: 'a', data: failing() }), {
          code: 'bad_request',
          detail: /tape snapped/,
        })
        for (const declared of [size - 1, size + 1]) {
          const data = Readable.from([Buffer.alloc(size)])
          await t.rejects(client.attach({ name: 'a', data, size: declared }), {
            code: 'bad_request',
            detail: /bytes expected/,
          })
        }
      }
      await t.rejects(client.attach({ name: 'a', data: 'text' }), {
        code: 'bad_request',
        detail: /must be bytes/,
      })
      await t.rejects(client.attach({ path: box.dir }), { code: 'bad_request', detail: /is a folder/ })
    },
  )

  await t.test('pages, lists and limits are as the wire gives them', async (t) => {
    const { ref, file } = await sendToSelf({ name: 'abc.txt', data: Buffer.from('abcdef') })
    t.has(await client.readAttachment({ ...file, offset: 1, length: 2 }), { data: 'bc', next: 3 })
    const { attachments } = await client.listAttachments({ messageId: file.messageId })
    t.strictSame(
      attachments.map(({ message_id, index, attachment }) => [message_id, index, attachment]),
      [[file.messageId, 0, ref]],
    )
    t.same(await client.limits(), {
      max_attachment_bytes: 4 * MiB,
      max_attachments_per_message: 8,
      max_body_bytes: 65_536,
    })
    await t.rejects(client.download({ ...file, index: 1 }), { code: 'not_found' })
  })

  await t.test('status shows a read, and a revoked file is gone', async (t) => {
    const [bob, carol] = [await connectAs(t, 'bob'), await connectAs(t, 'carol')]
    const attachments = []
    for (const name of ['a.txt', 'b.txt'])
      attachments.push(await bob.attach({ name, data: Buffer.from(name) }))
    const { message_id: messageId } = await bob.send({ to: 'carol', text: 'two files', attachments })
    await carol.readAttachment({ messageId, index: 0 })
    t.strictSame(await bob.revoke({ messageId, index: 1 }), {
      attachments: [{ index: 1, attachment: attachments[1], still_carried: false }],
    })
    await t.rejects(carol.download({ messageId, index: 1 }), { code: 'gone' })

    const status = await bob.status({ messageId })
    t.equal(status.outcome, 'queued')
    t.strictSame(
      status.attachments.map((file) => ['read_at' in file, 'revoked_at' in file]),
      [
        [true, false],
        [false, true],
      ],
    )
    const listed = (await carol.listAttachments({ details: true })).attachments
    t.strictSame(
      listed.map(({ index, direction }) => [index, direction]),
      [[0, 'received']],
    )

    await t.rejects(client.revoke({ messageId }), { code: 'denied' })
    await t.rejects(client.status({ messageId }), { code: 'denied' })
    t.equal((await carol.revoke({ messageId })).attachments.length, 2)
  })
})
