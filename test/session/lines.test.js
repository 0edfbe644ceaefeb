import t from 'tap'
import { numberedLines, readingBox } from '../support/reading.js'

const { read, search, open, idOf } = await readingBox(t)
const LOG = numberedLines(30_000)
const textOf = async (...call) => (await read(...call)).text

t.test('lines and tail number what they show', async (t) => {
  t.equal(await textOf(LOG, { lines: '20000-20001' }), '20000:line 20000\n20001:line 20001\n')
  t.equal(await textOf(LOG, { lines: '7', offset: 0 }), '7:line 7\n')
  t.equal(await textOf(LOG, { lines: 7 }), '7:line 7\n')
  for (const request of [{ lines: '29999-' }, { lines: '29999-40000' }, { tail: 2 }]) {
    t.has(await read(LOG, request), { text: '29999:line 29999\n30000:line 30000\n', reason: undefined })
  }
  const utf16 = Buffer.from('\ufeff\u0a05\u0100\r\n\r\nc', 'utf16le')
  for (const data of ['\ufeff\u0a05\u0100\r\n\r\nc', utf16, Buffer.from(utf16).swap16()]) {
    t.equal(await textOf(data, { tail: 9 }), '1:\u0a05\u0100\n2:\n3:c\n')
  }
})

t.test('a result that has to stop names the lines that are left', async (t) => {
  let all = ''
  for (let lines = '25001-'; lines;) {
    const { text, reason } = await read(LOG, { lines })
    t.ok(Buffer.byteLength(text) <= 32_000 && text.split('\n').length < 1900)
    all += text
    lines = /lines "(.*?)"/.exec(reason)?.[1]
  }
  t.ok(all === numberedLines(5000, (n) => `${n + 25_000}:line ${n + 25_000}`))
  t.has(await read(LOG, { lines: '1-9', length: 18 }), {
    text: '1:line 1\n2:line 2\n',
    reason: 'More follows: read again with lines "3-9".',
  })
  t.has(await read(LOG, { tail: 5000, length: 20 }), {
    text: '30000:line 30000\n',
    reason: 'Earlier lines had no room: read again with lines "25001-29999", without tail.',
  })
})

t.test('wrong options are bad_request, and name the cause', async (t) => {
  for (const [request, message] of [
    ...['0', '5-4', '-5', 'a', '', ['1']].map((lines) => [{ lines }, /lines must be like/]),
    [{ lines: '30001-' }, /the last line is 30000/],
    [{ tail: 0 }, /tail must be/],
    [{ lines: '1', tail: 1 }, /lines and tail exclude each other/],
    [{ offset: 7, tail: 1 }, /offset and tail exclude each other/],
    [{ page: 1 }, /page does not apply to this text file; it takes offset, lines, tail, encoding/],
    [{ member: 'a' }, /member does not apply to this text file; it takes offset, lines, tail, encoding/],
    [{ region: [0, 0, 1] }, /region must be/],
    [{ picture: 'yes' }, /picture must be/],
    [{ encoding: 'klingon' }, /such as windows-1252/],
  ]) {
    await t.rejects(read(LOG, request), { code: 'bad_request', message }, JSON.stringify(request))
  }
})

t.test('a line shows as a terminal would leave it', async (t) => {
  for (const redraws of [2000, 30_000]) {
    const progress = numberedLines(redraws, (n) => `\x1b[2K\x1b[32m${n} done\x1b[0m`).replaceAll('\n', '\r')
    const link = '\x1b]8;;https://example.com\x1b\\disk\x1b]8;;\x07'
    const { text, reason } = await read(`${progress}\x1b[K\r\n\x1b[1;31merror\x1b(B: ${link} full\n`, {
      tail: 5,
    })
    t.equal(text, `1:${redraws} done\n2:error: disk full\n`)
    t.match(reason, /carriage returns/)
  }
})

t.test('a text without any line feed has its lines end at carriage returns', async (t) => {
  const clean = `\ufeff\u0d05\u0100\n\n${LOG}end`
  for (const encoding of ['utf8', 'utf16le']) {
    const data = Buffer.from(clean.replaceAll('\n', '\r'), encoding)
    t.has(await read(data, { lines: '1-3' }), { text: '1:\u0d05\u0100\n2:\n3:line 1\n', reason: undefined })
    t.equal(await textOf(data, { tail: 2 }), '30002:line 30000\n30003:end\n')
    t.equal((await search(data, '^line 20000$', { context: 0 })).text, '20002:line 20000\n')
  }
})

t.test('a very long line is cut, with the offset that reads on', async (t) => {
  const long = (count) => `\x1b[1m${numberedLines(count, (n) => `é🙂${n}`).replaceAll('\n', ' ')}`
  for (const [count, encoding] of [
    [900, 'utf8'],
    [90_000, 'utf8'],
    [90_000, 'utf16le'],
  ]) {
    const data = Buffer.from(`\ufefffirst\n${long(count)}\nlast\n`, encoding)
    const [, shown, offset] = /^1:first\n2:(.*)… \[cut; offset (\d+) reads on\]\n3:last\n$/.exec(
      await textOf(data, { lines: '1-' }),
    )
    const rest = await textOf(data, { offset: Number(offset), length: 100 })
    t.ok(shown.length > 1900 && long(count).startsWith(`\x1b[1m${shown}${rest}`))
  }
})

t.test("the session's limits bound a page's bytes and lines", async (t) => {
  const short = numberedLines(30_000, String)
  t.has(await read(short), { text: numberedLines(1898, String), next: numberedLines(1898, String).length })
  const session = await open({ limits: { maxResultBytes: 9, maxResultLines: 6 } })
  const pageOf = async (data) => (await session.read(await idOf(data), { length: 99 })).content[1].text
  t.strictSame([await pageOf(short), await pageOf(LOG)], ['1\n2\n3\n4\n', 'line 1\nli'])
  await t.rejects(open({ limits: { maxResultBytes: 0 } }), { code: 'bad_request' })
})
