import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { Remarks, within } from '../../dist/views/questions/search/remarks.js'
import { Walk } from '../../dist/views/questions/search/walk.js'
import { pdf, zipOf } from '../support/documents.js'
import { flat, numberedLines, readingBox } from '../support/reading.js'
import { bodyPart, filePart, mailOf } from '../support/rendered.js'
import { sample } from '../support/session.js'

const box = await readingBox(t)
const { read, search, open, idOf, session } = box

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
  t.match((await search('Strasse', 'straße')).reason, /ß and ss do not match/)
  for (const pattern of ['', 'a\nb', 'a'.repeat(1001), undefined]) {
    await t.rejects(search(data, pattern), { code: 'bad_request', message: /pattern/ })
  }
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
  t.match((await search(numberedLines(300), 'line 150', { context: 1000 })).text, /^50-/)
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
    t.equal(
      (await search(data, '^é|[é-]$|needle.*é$')).matches,
      0,
      'anchors hold at the ends of the line alone',
    )
  }
})

t.test('search sees a line as it is shown', async (t) => {
  const data = `${'\x1b[33mwaiting\x1b[0m\r'.repeat(40_000)}ready\n\x1b[31merror\x1b[0m: disk full\n`
  t.equal((await search(data, 'error: disk')).text, '1-ready\n2:error: disk full\n')
  t.match(await search(data, 'waiting'), { matches: 0, reason: /carriage returns/ })
  t.match(await search('old\r\rnew\n', 'old'), { matches: 0, reason: /carriage returns/ })
  t.has(await search(`old${'x'.repeat(300_000)}\rnew\n`, 'old'), { matches: 0 })
  t.match((await read(data)).text, /waiting/)
})

t.test('no pattern hangs it, or holds up other calls', async (t) => {
  const data = `${'a'.repeat(50_000)}!\naaa\n`
  t.equal((await search(data, '(a+)+$', { context: 0 })).text, '2:aaa\n')
  t.has(await search(`${'ab'.repeat(120_000)}\n`, `${'[ab]{0,1000}'.repeat(20)}\\B[^ab]`), { matches: 0 })

  const pattern = '(?=a)(a+)+$'
  const slow = await search(data, pattern)
  t.match(slow, { view: 'summary', matches: undefined, unsearched: 1, reason: /too slow on line 1,/ })
  t.has(await search(data, pattern, { resume: slow.resume, context: 0 }), {
    text: '2:aaa\n',
    resume: undefined,
  })

  const [id, calls] = [await idOf(data), new AbortController()]
  let ended = 0
  const five = Array.from({ length: 5 }, () =>
    session.search(id, { pattern }, { signal: calls.signal }).finally(() => ended++),
  )
  for (let call = 0; call < 10; call++) await search(data, 'a!|x')
  t.equal(ended, 0, 'ten other searches are answered first')
  calls.abort()
  for (const { status } of await Promise.allSettled(five)) t.equal(status, 'rejected')
})

t.test('a cancelled search opens no further text', async (t) => {
  const settings = { maxResultBytes: 1000, signal: AbortSignal.abort() }
  const walk = new Walk(undefined, { offset: 0, context: 0 }, settings)
  await t.rejects(walk.inNode({}, { text: () => t.fail('it was opened') }), { name: 'AbortError' })
})

t.test('what has no text gets a summary', async (t) => {
  t.match(await search(sample('red-then-blue.gif'), 'a'), { view: 'summary', format: 'gif', reason: /image/ })
  t.has(await search('', 'a'), { matches: 0 })
})

/** Follows `resume` to the end, and `next` before each. */
async function allResults(data, pattern, options) {
  const results = []
  for (let [resume, offset] = [undefined, 0]; ;) {
    const result = await search(data, pattern, { context: 0, ...options, resume, offset })
    results.push(result)
    if (result.next !== undefined && !/more matches/.test(result.reason)) offset = result.next
    else if (result.resume) [resume, offset] = [result.resume, 0]
    else return results
  }
}

const foundIn = (results, words) => [...new Set(results.flatMap(({ text = '' }) => text.match(words) ?? []))]
const marks = (count) => Array.from({ length: count }, (_, n) => `<failure ${n}>`)

t.test('every match of a long line is shown, or counted with a way to go on', async (t) => {
  const three = await search(`top\n${marks(3).join('x'.repeat(70_000))}\n`, '<failure')
  t.has(three, { matches: 1, occurrences: 3, resume: undefined })
  t.strictSame(three.text.match(/^2:.*?<failure \d>/gm).length, 3)
  t.has(await search('a a a\nb\na', 'a', { context: 0 }), {
    text: '1:a a a\n3:a\n',
    matches: 2,
    occurrences: 4,
  })
  for (const [gap, encoding] of [[300], [1500], [1500, 'utf16le']]) {
    const line = `\ufeffold\r\x1b[1m${marks(469).join('é'.repeat(gap))}\n<failure 469>\n`
    const results = await allResults(Buffer.from(line, encoding), '<failure \\d+>')
    t.match(results[0], { matches: 2, occurrences: 470, next: 1, reason: /Line 1 has \d+ more matches/ })
    t.strictSame(foundIn(results, /<failure \d+>/g), marks(470))
    t.match(results[0].reason, 'and no offset. Offset 1 goes on after that line instead')
    t.match(results[1].reason, 'Offset 1 and the same resume goes on')
  }
  const dense = `${'ab'.repeat(400_000)}\n`
  t.has(await search(dense, 'ab'), { occurrences: 400_000 }, 'none is counted twice where pieces overlap')
  t.match(await search(dense, '[ab]+'), { occurrences: 1, reason: /searched in pieces/ })
})

t.test('a search that runs out of time can be finished', async (t) => {
  const all = marks(24)
  const lines = all.slice(0, 8).join(`\n${'filler\n'.repeat(20_000)}`)
  const zip = await zipOf({
    'lines.log': lines,
    'inner.zip': await zipOf({ 'none.txt': '', 'line.log': all.slice(8, 20).join('é'.repeat(60_000)) }),
    'pages.pdf': pdf(all.slice(20)),
  })
  t.has(await search(zip, '<failure'), { occurrences: 24, resume: undefined })
  // Each look at the clock finds the limit passed.
  let now = performance.now()
  t.capture(performance, 'now', () => (now += 31_000))
  const results = await allResults(zip, '<failure')
  t.ok(results.length > 10)
  t.strictSame(foundIn(results, /<failure \d+>/g), all)
  t.equal(
    results.reduce((sum, { occurrences = 0 }) => sum + occurrences, 0),
    24,
  )
  t.match(results.map(({ text }) => text).join(''), '[member lines.log]\n140008:<failure 7>\n')
  const [first, ...rest] = await allResults(lines, 'absent')
  t.match(rest.at(-1).reason, 'No further line matches')
  t.match(first, {
    view: 'summary',
    matches: undefined,
    reason: `search again with resume "${first.resume}"`,
  })
  for (const [pattern, options] of [['other'], ['absent', { rendered: true }], ['absent', { resume: '1' }]])
    await t.rejects(search(lines, pattern, { resume: first.resume, ...options }), { message: /resume must/ })
})

t.test('case is folded as RE2 folds it', async (t) => {
  for (const [pattern, text] of [
    ['straße', 'STRAẞE'],
    ['stra(ß|x)e\\b', 'STRAẞE'],
    ['300 k', '300 \u212a'],
    ['mass+e', 'Maſſe'],
    ['λόγος', 'ΛΌΓΟΣ'],
    ['5 µm', '5 μm'],
    ['å+', '\u212b'],
    ['𐐨', '𐐀'],
  ])
    t.has(await search(`other\n${text}\n`, pattern), { matches: 1 }, pattern)
})

t.test('members, pages and sheets', async (t) => {
  const log = sample('packed/report.zst')
  const inner = await zipOf({
    'logs/run.log.zst': log,
    'logs/unchecked.zst': sample('packed/no-checksum.zst'),
  })
  const zip = await zipOf({
    'e2e/trace.zip': inner,
    'src/a.ts': 'quarterly',
    'b.pdf': pdf(['quarterly', 'quarterly']),
  })
  const headings = async (options) => (await search(zip, 'quarterly', options)).text.match(/^\[.*/gm).join('')
  const logs = '[member e2e/trace.zip/logs/run.log.zst][member e2e/trace.zip/logs/unchecked.zst]'
  t.equal(await headings(), `${logs}[member src/a.ts][member b.pdf][page 1][page 2]`)
  for (const member of ['e2e/', 'e2e/trace.zip', 'e2e/trace.zip/**/*.zst'])
    t.equal(await headings({ member }), logs)
  t.equal(await headings({ member: '**/*.ts' }), '[member src/a.ts]')
  t.equal(await headings({ member: 'b.pdf', page: '2-' }), '[page 2]')
  t.match((await search(zip, 'a')).reason, 'member e2e/trace.zip/logs/unchecked.zst: No checksum')
  await t.rejects(search(zip, 'a', { page: 1 }), { message: /page does not apply/ })
  const { sheets } = await read(sample('sales.xlsx'))
  const { text } = await search(sample('sales.xlsx'), '.', { sheet: sheets[1] })
  t.strictSame(text.match(/^\[.*/gm), [`[sheet ${sheets[1]}]`])

  let deep = await zipOf({ 'a.txt': 'needle' })
  for (let depth = 0; depth < 5; depth++) deep = await zipOf({ z: deep, 'a.txt': 'needle' })
  t.match(await search(deep, 'needle'), {
    matches: 5,
    unsearched: 1,
    reason: /z\/z\/z\/z\/z: It lies inside 5/,
  })
})

t.test('a reason with too much to say is cut, and keeps each of its sentences', async (t) => {
  const causes = new Remarks()
  for (let n = 0; n < 40; n++) causes.add('a', `Cause ${n}.`)
  t.match(causes.spell(), /Cause 29\. [^.]*: Other causes\.$/)
  const reason = within(200, ['No line matches.', causes.spell(), 'Read on.'])
  t.ok(Buffer.byteLength(reason) <= 200)
  t.match(reason, /^No line matches\. a: Cause 0\..*… Read on\.$/)
  const long = Array.from({ length: 9 }, (_, n) => [
    `${n}${'x'.repeat(150)}`,
    Buffer.from([0x1f, 0x8b, 8, n]),
  ])
  const zip = await zipOf(
    Object.fromEntries([
      ...long,
      ['in.eml', mailOf([bodyPart('a')])],
      ['a.gif', sample('red-then-blue.gif')],
    ]),
  )
  const crowded = await search(zip, 'xx+(ß|\\b\\|X)?')
  t.match(crowded.reason, /A name matches.*Not searched/)
  t.ok(Buffer.byteLength(crowded.reason) <= 850)
})

t.test('the reason offers what could find more', async (t) => {
  const mail = mailOf([bodyPart('the needle'), filePart('a.log', 'a needle')])
  const zip = await zipOf({ 'in.eml': mail, 'plot.gif': sample('red-then-blue.gif') })
  t.match(await search(mail, 'needle'), { matches: 0, reason: /source was searched: rendered: true/ })
  t.match(await search(zip, 'needle'), {
    unsearched: 1,
    reason: /member in.eml was searched: rendered: true.*ocr: true/,
  })
  const found = await search(zip, 'needle', { rendered: true, context: 0 })
  t.equal(found.text, '[member in.eml]\n5:the needle\n[member in.eml/a.log]\n1:a needle\n')
  t.match(found.reason, /read_attachment.*rendered: true/)
  const latin = Buffer.from('<html><meta charset=latin1>caf\xe9', 'latin1')
  t.match(await search(latin, 'café'), { view: 'summary', reason: /rendered: true/ })
  t.has(await search(latin, 'café', { rendered: true }), { format: 'html', matches: 1 })
  const blind = await open({ acceptsImages: false })
  for (const data of [sample('red-then-blue.gif'), await zipOf({ 'a.pdf': pdf(['text', '']) })]) {
    const { reason } = (await blind.search(await idOf(data), { pattern: 'needle' })).durable
    t.match(reason, /no text/)
    t.notMatch(reason, /picture|shows it/)
  }
})

t.test("a message's files", async (t) => {
  await box.serve()
  const [alice, bob] = await Promise.all(
    ['alice', 'bob'].map((as) => connect({ as, sockets: box.sockets, stateDir: box.stateDir })),
  )
  t.teardown(() => Promise.all([alice.close(), bob.close()]))
  const reader = await open({ client: bob })
  async function searchIn(files, options) {
    const attachments = await Promise.all(
      files.map((data) => alice.attach({ name: 'file', data: Buffer.from(data) })),
    )
    const { message_id: messageId } = await alice.send({ to: 'bob', text: 'files', attachments })
    return flat((await reader.search({ messageId }, { pattern: 'needle', context: 0, ...options })).content)
  }
  const [zip, mail] = [await zipOf({ 'a.txt': 'needle' }), mailOf([bodyPart('needle')])]
  t.has(await searchIn([zip], { member: 'a.txt' }), { text: '1:needle\n' })
  await t.rejects(searchIn([zip, mail], { member: 'a.txt' }), { message: /give the index/ })
  t.match(await searchIn([zip, mail]), { matches: 1, reason: /source of file 1 .*rendered: true/ })
  t.match((await searchIn([zip, mail], { rendered: true })).text, '[file 1]\n5:needle\n')
})
