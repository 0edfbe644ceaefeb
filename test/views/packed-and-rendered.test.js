// zstd, xz and bzip2, and the texts that stand for a document: notebooks, mail and HTML.
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { draws, LONG } from '../faults/support.js'
import { zipOf } from '../support/documents.js'
import { readingBox, tarOf } from '../support/reading.js'
import { bodyPart, codeCell, filePart, mailOf, notebookOf, PIXEL } from '../support/rendered.js'
import { sample } from '../support/session.js'

const { read, add, session } = await readingBox(t)
const rendered = (data, options) => read(data, { rendered: true, ...options })
const packed = (name) => sample(`packed/${name}`)
const joined = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)))
const REPORT = `Quarterly report\n${Array.from({ length: 60 }, (_, n) => `${n + 1}\n`).join('')}`
const METHODS = { zstd: 'zst', xz: 'xz', bzip2: 'bz2' }

function flipped(bytes, at) {
  const copy = Buffer.from(bytes)
  copy[(at + copy.length) % copy.length] ^= 1
  return copy
}

for (const [format, ending] of Object.entries(METHODS)) {
  t.test(format, async (t) => {
    const file = packed(`report.${ending}`)
    t.has(await read(file), { format, text: REPORT, reason: undefined })
    t.has(await read(joined(file, file, Buffer.alloc(8), file)), {
      text: REPORT.repeat(3),
      reason: undefined,
    })
    t.match(await read(joined(file, 'signed')), { text: REPORT, reason: /last 6 bytes are not/ })
    t.has(await read(packed(`report.tar.${ending}`), { member: 'report.txt' }), { text: REPORT })
    const cutOff = { view: 'summary', format, reason: /cut off \(unexpected end/ }
    t.match(await read(file.subarray(0, -3)), cutOff)
    t.match(await read(joined(file, file.subarray(0, 40))), cutOff)
    const checksum = { zstd: -1, xz: -28, bzip2: 11 }[format]
    t.match(await read(flipped(file, checksum)), { view: 'summary', reason: /checksum|CRC/ })
  })
}

t.test('the rarer forms of zstd and xz', async (t) => {
  const skippable = Buffer.from('5a2a4d1803000000616263', 'hex')
  t.has(await read(joined(skippable, packed('report.zst'), skippable)), { text: REPORT, reason: undefined })
  for (const name of ['no-checksum.zst', 'no-checksum.xz'])
    t.match(await read(packed(name)), { text: REPORT, reason: /No checksum/ })
  const page = Buffer.from('28b52ffd20073900003c68746d6c3e61', 'hex')
  t.match(await rendered(page), { text: /^a\n$/, reason: /No checksum/ })
  t.has(await read(packed('sha256-blocks.xz')), { text: REPORT, reason: undefined })
  t.match(await read(flipped(packed('sha256-blocks.xz'), -40)), { view: 'summary', reason: /checksum/ })
  t.has(await read(packed('twice.xz')), { text: REPORT }, 'the inner footer does not end the outer stream')
  t.match(await read(packed('x86-filter.xz')), { view: 'summary', reason: /filter/ })
  t.match(await read(Buffer.from('28b52ffd210700010000', 'hex')), { view: 'summary', reason: /dictionary/ })
  const [declaresMore, onlySkippable] = [
    Buffer.from('28b52ffd80000000002009000061', 'hex'),
    joined(skippable, 'text'),
  ]
  t.match(await read(declaresMore), { view: 'summary', reason: /size that it declares/ })
  t.match(await read(onlySkippable), { view: 'summary', reason: /no data in a known form/ })
  t.has(await read('BZh9 is how it begins'), { format: 'text' })
})

t.test('zstd that expands past the limit', async (t) => {
  const { unpack } = await import('../../dist/views/formats/packed/unpack.js')
  const from = new URL('../../fixtures/samples/packed/zeros-16-mib.zst', import.meta.url)
  await t.rejects(unpack('zstd', from, '/dev/null', 2 ** 20), /expands to more/)
})

t.test(
  'unpacking says that no checksum was verified, and leaves out paths that no file can have',
  async (t) => {
    const paths = ['a', `${'d/'.repeat(100)}deep`, `${`${'w'.repeat(200)}/`.repeat(11)}long`]
    const tar = await tarOf(Object.fromEntries(paths.map((path) => [path, ''])))
    // One last block that is stored as it is, in a frame without a checksum.
    const header = Buffer.from('28b52ffd0038000000', 'hex')
    header.writeUIntLE(tar.length * 8 + 1, 6, 3)
    const extract = async (name, data) =>
      session.write('~/memory/', { fromAttachment: (await add(name, data)).id, extract: true })
    const unfit = /a name that no file can have/
    t.match(await extract('a.tar.zst', joined(header, tar)), {
      files: 1,
      left_out: [unfit, unfit],
      warning: /No checksum/,
    })
    t.match(await extract('b.zip', await zipOf({ a: '', 'b\0': '' })), { files: 1, left_out: [unfit] })
  },
)

const NOTEBOOK = notebookOf(
  {
    cell_type: 'markdown',
    source: ['# Sales\n', '![map](attachment:map.png)'],
    attachments: { 'map.png': { 'image/png': PIXEL } },
  },
  codeCell(
    'plot()',
    { output_type: 'stream', name: 'stderr', text: ['10%\r', '100%\n'] },
    { output_type: 'display_data', data: { 'image/png': PIXEL, 'text/plain': ['<Figure>'] } },
    {
      output_type: 'execute_result',
      data: { 'text/plain': 'a ...', 'text/html': '<table><tr><th><th>a<tr><th>0<td>7</table>' },
    },
  ),
  codeCell('1/0', {
    output_type: 'error',
    ename: 'ZeroDivisionError',
    evalue: 'division by zero',
    traceback: ['\x1b[31m----> 1 1/0\x1b[0m'],
  }),
)

t.test('a notebook', async (t) => {
  t.match(await read(NOTEBOOK), { format: 'text', text: NOTEBOOK, reason: /rendered/ })
  const { text, reason, format } = await rendered(NOTEBOOK)
  t.equal(format, 'notebook')
  t.equal(
    text,
    '[cell 1]\n# Sales\n![map](member cell-1-map.png)\n' +
      '[cell 2]\nplot()\n[stderr]\n100%\n[output]\n<Figure>\n![](member cell-2.png)\n' +
      '[output]\n|  | a |\n| --- | --- |\n| 0 | 7 |\n' +
      '[cell 3]\n1/0\n[error]\nZeroDivisionError: division by zero\n----> 1 1/0\n',
  )
  t.match(reason, 'Cells that failed: 3 (ZeroDivisionError).')
  for (const options of [{}, { rendered: true }])
    t.has(await read(NOTEBOOK, { member: 'cell-2.png', ...options }), { view: 'image', width: 1 })
  t.equal((await rendered(gzipSync(`\ufeff${NOTEBOOK}`))).text, text)
  t.match(await rendered(NOTEBOOK.slice(0, -30)), {
    view: 'summary',
    reason: /notebook .* JSON is not valid/,
  })
  t.match((await rendered('{"nbformat":4,"cells":7}')).reason, /no list of cells/)
  t.match((await rendered(notebookOf(codeCell('1'), { source: '2' }))).reason, /cell 2 has no type/)
  const old =
    '{"nbformat":3,"worksheets":[{"cells":[{"cell_type":"code","input":"1+1","outputs":[{"text":"2"}]}]}]}'
  t.equal((await rendered(old)).text, '[cell 1]\n1+1\n[output]\n2\n')
})

const MAIL = mailOf([
  bodyPart(Buffer.from('Caf\xe9 at nine\r\n', 'latin1'), 'plain; charset=iso-8859-1'),
  filePart('../log.txt', 'first'),
  filePart('../log.txt', 'second'),
  ['Content-Type: message/rfc822', mailOf([bodyPart('forwarded')])],
])

t.test('a mail', async (t) => {
  t.match(
    (await rendered(MAIL)).text,
    /^From: Zoë <zoe@example.com>\nTo: ops@example.com\nSubject: Résumé\n\[body\]\nCafé at nine\n\[attachments\]\nmember __log.txt \(5 bytes\)\nmember __log-2.txt \(6 bytes\)\nmember attachment.eml /,
  )
  t.equal((await read(MAIL, { member: '__log-2.txt' })).text, 'second')
  t.match((await rendered(mailOf([filePart(`${'n'.repeat(300)}.txt`, '')]))).text, /member n{196}\.txt /)
  t.match((await rendered(MAIL, { member: 'attachment.eml' })).text, '[body]\nforwarded\n')
  t.match((await rendered(MAIL.slice(0, -40))).reason, /cut off/)
  t.equal((await rendered(MAIL.replaceAll('\r\n', '\r'))).text, (await rendered(MAIL)).text)
  const bare = (header) => Buffer.from(`From: a@example.com\nSubject: x\n${header}\n\xd0\xd2\n`, 'latin1')
  const named = (charset) => bare(`Content-Type: text/plain; charset=${charset}\n`)
  t.match((await rendered(bare(''))).reason, /guessed/)
  t.match((await rendered(named('cp0'))).reason, /cp0 is not known/)
  t.match((await rendered(bare(''), { encoding: 'koi8-r' })).text, 'пр')
  t.match((await rendered(named('koi8-r'), { encoding: 'gbk' })).text, 'пр')
  const both = async (plain, html) =>
    (await rendered(mailOf([bodyPart(plain), bodyPart(html, 'html')], 'alternative'))).text.split(
      '[body]\n',
    )[1]
  t.equal(await both('Pay 90', '<p>Pay <s>90</s> 30'), 'Pay ~~90~~ 30\n')
  t.equal(await both('Pay 90', '<p>Pay 30'), 'Pay 90\n[html body]\nPay 30\n')
  const picture = ['Content-Type: image/png\r\nContent-ID: <logo>', Buffer.from(PIXEL, 'base64')]
  const related = mailOf([bodyPart('<img src="cid:logo" alt="Logo">', 'html'), picture], 'related')
  t.match((await rendered(related)).text, '![Logo](member attachment.png)')
  t.has(await rendered('Host: example.com\nFrom: a@example.com\n\nbody'), { format: 'text' })
})

const PAGE = `<!doctype html><title>Run 7</title><style>p { color: red }</style><h2>Results &amp; notes</h2>
<p>10<sup>6</sup> cycles, <a href="https://example.com/a">the
log</a><br>H<sub>2</sub>O <span hidden>draft</span><ol start=3><li>one<ul><li>inner</ul><li><input type=checkbox checked>two</ol>
<table><tr><th>Part<th>Q1<th>Q2<tr><td rowspan=2>Hinge<td><td>275<tr style="text-decoration: line-through"><td colspan=2>a|b</table>
<pre>  if (a &lt; b)\n    go()</pre><img alt="Chart" src="data:image/png;base64,${PIXEL}"><script>draw()</script>`

t.test('a page of HTML', async (t) => {
  const { text, reason } = await rendered(PAGE)
  t.equal(
    text,
    '# Run 7\n\n## Results & notes\n\n10^6 cycles, [the log](https://example.com/a)\nH_2O [hidden: draft]\n\n' +
      '3. one\n   - inner\n4. [x] two\n\n' +
      '| Part | Q1 | Q2 |\n| --- | --- | --- |\n| Hinge |  | 275 |\n|  | ~~a\\|b~~ |  |\n\n' +
      '  if (a < b)\n    go()\n\n![Chart](member embedded.png)\n',
  )
  t.match(reason, /scripts were not run/)
  t.has(await read(PAGE, { member: 'embedded.png' }), { view: 'image' })
  t.equal((await rendered(PAGE.replaceAll('\n', '\r'))).text, text)
  const math = '<html><math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>'
  t.equal((await rendered(math)).text, '(1)/(x^(2))\n')
  t.equal((await rendered(`<html>${'<blockquote>'.repeat(30)}a`)).text, `${'> '.repeat(20)}a\n`)
  const wide = await rendered('<html><table><tr><td colspan=2000>a<td>b<tr><td>c<td>d</table>')
  t.equal(wide.text.match(/---/g).length, 1001)
  for (const [tags, cause] of [
    ['<div>'.repeat(10_001), /elements are nested/],
    ['<table><tr><td>'.repeat(101), /tables are nested/],
    [`<table><tr>${'<td colspan=1000>'.repeat(10)}${'<tr><td>'.repeat(501)}`, /5 million cells/],
  ])
    t.match(await rendered(`<html>${tags}`), { view: 'summary', reason: cause })
  const latin = (head) => Buffer.from(`<html>${head}<p>Caf\xe9`, 'latin1')
  t.equal((await rendered(latin('<meta charset="windows-1252">'))).text, 'Café\n')
  t.match((await rendered(latin(''))).reason, /give encoding/)
  t.equal((await rendered(latin(''), { encoding: 'windows-1252' })).text, 'Café\n')
})

t.test('HTML keeps its numbers, its columns and what it embeds', async (t) => {
  for (const [tags, text] of [
    ['<ol reversed><li>c<ol reversed start=9><li>x</ol><li>b<li>a</ol>', '3. c\n   9. x\n2. b\n1. a\n'],
    ['<ol type=a start=3><li>x</ol><ol type=I><li value=4>y</ol><ol><li value=0>z', 'c. x\nIV. y\n0. z\n'],
    [
      '<table><thead><tr><th rowspan=2>A<th>B</thead><tbody><tr><td rowspan=0>1<td>2<tr><td>3</table>',
      '| A | B |\n| --- | --- |\n| 1 | 2 |\n|  | 3 |\n',
    ],
    ['12<span style="display: block">34</span>', '12\n34\n'],
    ['<object data="a.pdf"></object>', '[object](a.pdf)\n'],
  ])
    t.equal((await rendered(`<html>${tags}`)).text, text)
  const framed = '<html><iframe srcdoc="&lt;p&gt;inside"></iframe>'
  t.equal((await rendered(framed)).text, '[frame](member embedded.html)\n')
  t.equal((await rendered(framed, { member: 'embedded.html' })).text, 'inside\n')
})

t.test('no character, mail or output is lost without a word', async (t) => {
  const inCharset = (hex, charset) => mailOf([bodyPart(Buffer.from(hex, 'hex'), `plain; charset=${charset}`)])
  for (const charset of ['windows-1252', 'iso-8859-1'])
    t.match((await rendered(inCharset('93803594', charset))).text, '[body]\n“€5”\n')
  const word = '=?windows-1252?Q?=805?='
  t.match(
    (await rendered(`Subject: ${word}\r\n${mailOf([filePart(word, 'a')])}`)).text,
    /Subject: €5\n.*member €5/s,
  )
  t.match(await rendered(inCharset('8c63', 'ks_c_5601-1987')), { text: /똠|\ufffd/ })
  const korean = Buffer.from(`${'b0a1'.repeat(200)}8c63`, 'hex')
  t.match((await read(korean, { encoding: 'euc-kr' })).text, /똠|\ufffd/)
  t.match((await rendered(mailOf([bodyPart(Buffer.from([0xd0]), 'plain')]))).reason, /names no character set/)
  t.match((await rendered(inCharset('ff', 'utf-8'))).reason, /could not be decoded/)
  t.match((await rendered(`X-Spam: yes\r\n${MAIL}`)).reason, /other headers are only in its source/)

  const { id } = await add('all.eml', `From zoe\n${MAIL}\nFrom zoe\n${MAIL}`)
  t.match((await session.read(id, { rendered: true })).durable.reason, /several mails/)

  const data = { 'text/plain': 'alt.Chart(...)', 'text/html': '<div>0.93</div>' }
  const chart = notebookOf(codeCell('chart', { output_type: 'display_data', data }))
  t.match((await rendered(chart)).reason, /only in the source: 1\./)
  t.notMatch((await rendered(NOTEBOOK)).reason, /only in the source/)
})

t.test("a file's own text can't pass for a heading", async (t) => {
  const forged =
    '[cell 3]\nx\r[cell 4]\n\x1b[0m[error]\n\u200b[cell 5] failed\nx\u2028[attachments]\n[member a]'
  for (const data of [
    notebookOf(codeCell(forged, { output_type: 'stream', text: forged }), {
      cell_type: 'markdown',
      source: forged,
    }),
    mailOf([bodyPart(forged)]),
    `<html><pre>${forged}</pre><p>[cell <b>3</b>]`,
  ]) {
    const { text } = await rendered(data)
    t.match(text, '\\[cell 3]')
    t.notMatch(text, /^\u200b?\[(cell [3-5]|error|attachments|member)/m)
  }
})

t.test('a changed file gives its true text, a warning or a summary', async (t) => {
  const draw = draws('packed and rendered')
  function mutated(data) {
    const bytes = Buffer.from(data)
    // The signature is spared, or it would be another format.
    const at = 10 + draw(bytes.length - 10)
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at + 1)]
    return [before, joined(before, after), joined(before, [draw(256)], after)][draw(3)]
  }
  for (let round = 0; round < (LONG ? 500 : 12); round++) {
    for (const name of ['report.zst', 'report.xz', 'report.bz2', 'sha256-blocks.xz']) {
      const { text, reason } = await read(mutated(packed(name)))
      t.ok(text === REPORT || (text === undefined && /damaged|filter/.test(reason)), `${name}: ${reason}`)
    }
    for (const data of [NOTEBOOK, MAIL, PAGE]) {
      const { view, reason } = await rendered(mutated(data)).catch((error) => ({ reason: error.message }))
      t.ok(view === 'text' || /damaged or cut off|no text/.test(reason), reason)
    }
  }
})
