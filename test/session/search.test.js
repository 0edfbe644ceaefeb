import fc from 'fast-check'
import { RE2JS } from 're2js'
import t from 'tap'
import { compilePattern } from '../../dist/views/questions/search/pattern.js'
import { numberedLines, readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search, open, idOf } = await readingBox(t)

t.test('the result is what grep -n prints', async (t) => {
  const data = 'a\nb\nhit\nc\nhit\nd\ne\nf\ng\nh\nhit'
  const { text, ...facts } = await search(data, 'hit')
  t.equal(text, '1-a\n2-b\n3:hit\n4-c\n5:hit\n6-d\n7-e\n--\n9-g\n10-h\n11:hit\n')
  t.has(facts, { view: 'text', format: 'text', matches: 3, offset: 0, next: undefined, untrusted: true })
  t.equal((await search(data, 'hit', { context: 0 })).text, '3:hit\n5:hit\n11:hit\n')
  t.has(await search(data, 'hit', { offset: 1, context: 3 }), {
    text: '4-c\n5:hit\n6-d\n7-e\n8-f\n9-g\n10-h\n11:hit\n',
    matches: 3,
  })
  t.has(await search(data, 'miss'), { view: 'text', text: '', matches: 0, reason: 'No line matches.' })
})

t.test('patterns', async (t) => {
  const data = 'Error: x\nerror 42\r\n\x1b[31mERR\x1b[0mOR\nf(x\nÉté\n\nold error\rnew\n'
  for (const [pattern, lines] of [
    ['error', [1, 2, 3]],
    ['Error', [1]],
    ['(?i)Error', [1, 2, 3]],
    ['err\\S+ \\d+$', [2]],
    ['^error$|^new', [3, 7]],
    ['\\p{Lu}t', [5]],
    ['été', [5]],
    ['^$', [6]],
    ['x\\s+error', []],
    ['error(?! \\d)', [1, 3]],
    ['(?i)^(?=.*X)(?=.*\\:)', [1]],
    ['(?<!e)r\\pL', [1, 2, 3]],
    ['(é)t\\1', [5]],
  ]) {
    const { text, matches } = await search(data, pattern, { context: 0 })
    t.strictSame([matches, text.match(/^\d+/gm)?.map(Number) ?? []], [lines.length, lines], pattern)
  }
  t.match((await search(data, 'F(x)')).reason, /regular expression.*case counts/)
  t.match(await search(data, 'f(x', { context: 0 }), { text: /^4:f\(x\n$/, reason: /taken literally/ })
  t.match((await search(data, '(?=x')).reason, /\(Unterminated group\), so it was taken literally/)
  t.match((await search(data, 'old\\|new')).reason, /without a backslash/)
  t.match((await search(data, '\\bété')).reason, /Only ASCII letters/)
  for (const pattern of ['', 'a\nb', 'a'.repeat(1001), undefined]) {
    await t.rejects(search(data, pattern), { code: 'bad_request', message: /pattern/ })
  }
})

t.test('the sieve never hides a line that RE2 matches', async (t) => {
  const element = fc.constantFrom(
    ...'a b ab é 🙂 . \\. \\b \\x61 \\141 \\pL \\d \\w \\s [a-c1] {2} {02} {2,} +? [ab] []a] [^|(] [[:alpha:]] ( (?: ) | * + ? {0} {1,2} {,2} { ^ $ \\Qa|\\E'.split(
      ' ',
    ),
  )
  const line = fc.string({ unit: fc.constantFrom(...'aaabbABÉ🙂.|]{,12} '), maxLength: 6 })
  const agrees = fc.asyncProperty(
    fc.array(element, { minLength: 1, maxLength: 6 }),
    fc.array(line, { minLength: 20, maxLength: 30 }),
    async (elements, lines) => {
      const source = elements.join('')
      const pattern = await compilePattern(source)
      if (pattern.note) return true
      const plain = RE2JS.compile(source, RE2JS.CASE_INSENSITIVE)
      const expected = lines.flatMap((text, index) => (plain.test(text) ? [index] : []))
      return String(pattern.linesIn(`${lines.join('\n')}\n`)) === String(expected)
    },
  )
  await t.resolves(fc.assert(agrees, { numRuns: process.env.LONG_TESTS ? 200_000 : 2000 }))
})

t.test('next counts matching lines, and each is shown once', async (t) => {
  const data = numberedLines(40_000, (n) => `${n % 300 === 0 ? 'hit' : 'line'} ${n}`)
  const small = await open({ limits: { maxResultBytes: 700 } })
  const inSmall = async (offset) => {
    const { durable, content } = await small.search(await idOf(data), { pattern: 'hit', offset })
    t.ok(content[1].text.length <= 700)
    return { ...durable, text: content[1].text }
  }
  for (const page of [(offset) => search(data, 'hit', { offset }), inSmall]) {
    const found = []
    for (let offset = 0; offset !== undefined;) {
      const { text, next, matches } = await page(offset)
      const hits = text.match(/^\d+:.*/gm)
      t.ok(
        matches === 133 &&
          hits.length <= 50 &&
          text.match(/^\d+-.*/gm).every((line) => /^(\d+)-line \1$/.test(line)),
      )
      found.push(...hits)
      offset = next
    }
    t.strictSame(
      found,
      Array.from({ length: 133 }, (_, n) => `${300 * (n + 1)}:hit ${300 * (n + 1)}`),
    )
  }
})

t.test('context reaches over long lines, and gives way to the match', async (t) => {
  const data = `a\n${'x'.repeat(600_000)}\nhit\n${'y'.repeat(100_000)}\nb\nc\n`
  t.match(
    (await search(data, 'hit')).text,
    /^1-a\n2-x{500}… \[cut; offset 502 reads on\]\n3:hit\n4-y{500}… .*\n5-b\n$/,
  )
  const wide = numberedLines(300, (n) => (n === 150 ? 'hit' : 'z'.repeat(400)))
  const { text } = await search(wide, 'hit', { context: 1000 })
  t.ok(text.length <= 32_000 && text.includes('\n150:hit\n'))
})

t.test('a long line is cut to its match, wherever that lies', async (t) => {
  for (const at of [3000, 262_140, 700_000]) {
    const data = `top\n${'-'.repeat(at)}needle${'é'.repeat(200_000)}end\n`
    for (const pattern of ['needle', 'ne+dle', '(?<=-)needle']) {
      const { text, matches } = await search(data, pattern, { context: 0 })
      const [, shown, offset] = /^2:…-+needle(é+)… \[cut; offset (\d+) reads on\]\n$/.exec(text)
      t.strictSame([matches, Number(offset)], [1, 4 + at + 6 + 2 * shown.length])
    }
    t.match((await search(data, 'end$')).text, /\n2:…é+end \[cut; offset 4 reads from its start\]\n$/)
    t.equal((await search(data, '^é|[é-]$')).matches, 0, 'anchors hold at the ends of the line alone')
  }
})

t.test('search sees a line as it is shown', async (t) => {
  const data = `${'\x1b[33mwaiting\x1b[0m\r'.repeat(40_000)}ready\n\x1b[31merror\x1b[0m: disk full\n`
  t.equal((await search(data, 'error: disk')).text, '1-ready\n2:error: disk full\n')
  t.match(await search(data, 'waiting'), { matches: 0, reason: /carriage returns/ })
  t.match(await search('old\r\rnew\n', 'old'), { matches: 0, reason: /carriage returns/ })
  t.match((await read(data)).text, /waiting/)
})

t.test('no pattern hangs it', async (t) => {
  const data = `${'a'.repeat(50_000)}!\naaa\n`
  t.equal((await search(data, '(a+)+$', { context: 0 })).text, '2:aaa\n')
  const slow = await search(`${'ab'.repeat(120_000)}\n`, `${'[ab]{0,1000}'.repeat(20)}\\B[^ab]`)
  t.match(slow, { view: 'summary', reason: /too slow/ })
  t.match(await search(data, '(?=a)(a+)+$'), { view: 'summary', reason: /too slow/ })
})

t.test('what has no text gets a summary', async (t) => {
  t.match(await search(sample('red-then-blue.gif'), 'a'), { view: 'summary', format: 'gif', reason: /image/ })
  t.has(await search('', 'a'), { matches: 0 })
})
