import fc from 'fast-check'
import t from 'tap'
import { SEED } from '../faults/support.js'
import { numberedLines, readingBox } from '../support/reading.js'

const { read, search } = await readingBox(t)
const bytes = (latin1) => Buffer.from(latin1, 'latin1')

async function rejoined(data, request) {
  let text = ''
  for (let offset = 0; offset !== undefined;) {
    const page = await read(data, { ...request, offset })
    text += page.text
    offset = page.next
  }
  return text
}

t.test('an encoding is named, never guessed', async (t) => {
  for (const [encoding, data, text] of [
    ['windows-1252', bytes('N\xeemes;12 \x80'), 'Nîmes;12 €'],
    ['shift_jis', bytes('\x93\x8c\x8b\x9e,\x83\x5c'), '東京,ソ'],
    ['GBK', bytes('\xb1\xb1\xbe\xa9'), '北京'],
    ['utf-16le', Buffer.from('a🙂b', 'utf16le'), 'a🙂b'],
  ]) {
    t.match(await read(data), { view: 'summary', format: undefined, reason: /encoding/ })
    t.match(await search(data, 'a'), { view: 'summary', reason: /encoding/ })
    t.has(await read(data, { encoding }), { view: 'text', text, length: data.length, reason: undefined })
    t.equal(await rejoined(data, { encoding, length: 1 }), text)
    t.equal((await search(data, text, { encoding })).text, `1:${text}\n`)
  }
  t.equal((await read('\ufeffé', { encoding: 'windows-1252' })).text, 'é', 'a byte order mark outranks it')
})

t.test('a few bad bytes leave a page text, with a note', async (t) => {
  const log = numberedLines(2500, (n) => `step ${n} went as planned`)
  for (const [bad, shown] of [
    ['\0', '\0'],
    ['\xe9', '\ufffd'],
  ]) {
    const data = bytes(`caf${bad}\n${log}`)
    t.match(await read(data), { view: 'text', text: /^caf.\nstep 1 /, reason: /U\+FFFD/ })
    t.ok((await rejoined(data)) === `caf${shown}\n${log}`)
    t.match(await search(data, 'step 2500 '), { matches: 1, reason: /U\+FFFD/ })
    t.match(await read(data, { lines: '1' }), { text: `1:caf${shown}\n`, reason: /U\+FFFD/ })
  }
  t.equal((await read(bytes(`${'a'.repeat(100)}\xe9`))).view, 'text')
  t.equal((await read(bytes(`${'a'.repeat(99)}\xe9`))).view, 'summary')
  t.has(
    await read('\ufffd'),
    { view: 'text', reason: undefined },
    'a U+FFFD that the file spells is no fault',
  )
  t.equal((await read(bytes('ab\xff\xff'), { length: 2 })).view, 'summary', 'length does not decide')

  const late = Buffer.concat([Buffer.from(log), Buffer.alloc(40_000, 0xe9)])
  t.equal((await read(late)).view, 'text')
  t.match(await read(late, { offset: log.length }), { view: 'summary', reason: /This part is not UTF-8/ })
})

t.test('pages rejoin wherever a bad byte falls', async (t) => {
  const piece = fc.constantFrom('a', '\xc3\xa9', '\xe9', '\x80', '\xf0\x9f', '\xf0\x9f\x99\x82')
  const padding = 'x'.repeat(2000)
  const rejoins = fc.asyncProperty(
    fc.array(piece, { maxLength: 8 }),
    fc.integer({ min: 1, max: 6 }),
    async (pieces, length) => {
      const data = bytes(pieces.join('') + padding)
      let [text, offset] = ['', 0]
      while (offset < data.length - padding.length) {
        const page = await read(data, { offset, length })
        text += page.text
        offset = page.next
      }
      return text + data.toString('utf8', offset) === data.toString()
    },
  )
  await t.resolves(fc.assert(rejoins, { seed: SEED, numRuns: 50 }))
})
