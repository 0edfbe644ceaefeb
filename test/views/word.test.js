// Word documents say what their pages show.
import t from 'tap'
import { docx } from '../support/documents.js'
import { withParts, withRelated, word } from '../support/office.js'
import { readingBox } from '../support/reading.js'
import { noise, sample } from '../support/session.js'

const { read, search, session, idOf } = await readingBox(t)
const { run, paragraph, cell, table } = word
const MAIN = 'word/document.xml'
const blocksOf = async (file) => (await read(await file)).text.trimEnd().split('\n\n')
const [UP, DOWN] = ['superscript', 'subscript'].map((place) => `<w:vertAlign w:val="${place}"/>`)
const inRun = (content) => `<w:r>${content}</w:r>`
const mark = (type, form = '') =>
  inRun(`<w:fldChar w:fldCharType="${type}"><w:ffData>${form}</w:ffData></w:fldChar>`)
const field = (instruction, result, form) =>
  mark('begin', form) +
  (instruction.startsWith('<') ? instruction : inRun(`<w:instrText>${instruction}</w:instrText>`)) +
  (result === undefined ? '' : mark('separate') + run(result)) +
  mark('end')
const control = (properties, content) =>
  `<w:sdt><w:sdtPr>${properties}</w:sdtPr><w:sdtContent>${content}</w:sdtContent></w:sdt>`

/** Each case is a paragraph's content, and the text for it. */
async function check(t, cases, parts = {}) {
  const file = withParts(docx(cases.map(([content, , properties]) => paragraph(content, properties))), parts)
  t.strictSame(
    await blocksOf(file),
    cases.map(([, text]) => text),
  )
}

t.test('a contract that LibreOffice saved', async (t) => {
  const file = sample('contract-by-libreoffice.docx')
  t.strictSame(await blocksOf(file), [
    '# Article I Terms',
    '10^-6 of H_2O, ~~90 days~~ sixty [hidden: secret], [site](https://e.org/x#y)[^1] these words 東京(とうきょう)[^i]',
    '12. Termination\n  (a) notice\n  (b) cause\n13. Law\n  (a) court',
    '# Article II Forms',
    '[x] Agreed',
    'Text box: Boxed',
    '|  |  |  |\n| --- | --- | --- |\n| Wide |  | C |\n|  | a\\|b | 275 |',
    '[^1]: Net.',
    '[^i]: End.',
    'Header: DRAFT',
    'Footer: Page {PAGE} of 2',
    'Comment by Bob: Why? [page 3] (resolved, on "these words")',
  ])
  t.match((await read(file)).reason, /tracked changes/)
  t.equal((await search(file, '12\\. Termination')).matches, 1)
})

t.test('content controls, forms, deletions and escapes', async (t) => {
  const { text } = await read(sample('word-runs.docx'))
  for (const expected of [
    '1 tracked: NEW MOVEDTO\n',
    '3 checks: yes [x] no [ ] decision: Reject\n',
    '6 sym: 5 µg, x ≥ 3, ✓ nbh 10-20 tab x\n',
    'INSDT SMART CUSTOM DIR RUBYBASE(RT)\n\n8 box:\n\nText box: BOXTEXT\n\n9 note',
    'between\n\n2. Clause two\n',
    '| --- | --- |\n| SDTROW | b |\n| c | SDTCELL |\n',
    '\n# not heading\n\n1. not list\n',
    '\nALTCHUNK\n',
  ])
    t.match(text, expected)
})

t.test('raised and lowered text, and symbols', (t) =>
  check(t, [
    [run('$450') + run('2', UP), '$450^2'],
    [run('10') + run('1', UP) + run('2', `${UP}<w:b/>`), '10^12'],
    [run('x') + run('n+1', UP) + run(' and 2') + run('3', UP) + run('4'), 'x^(n+1) and 2^(3)4'],
    [run('SO') + run('4', DOWN) + run('2-', UP), 'SO_4^2-'],
    [run('1') + run('st', UP) + run(' Acme') + run('®', UP), '1st Acme®'],
    [run('m') + run('3', '<w:position w:val="8"/>') + run(' level', '<w:position w:val="1"/>'), 'm^3 level'],
    [run('5 ') + run('mW', '<w:rFonts w:ascii="Symbol"/>'), '5 µΩ'],
    [run('\uf0fc\uf0fb\uf0fe\uf0a8', '<w:rFonts w:ascii="Wingdings"/>'), '✓✗☑☐'],
    [
      inRun('<w:sym w:font="Wingdings 2" w:char="0050"/><w16:symEx w16:font="Emoji" w16:char="1F642"/>'),
      '✓🙂',
    ],
    [run('pay') + inRun('<w:softHyphen/>') + run('ment') + inRun('<w:br/>') + run('due'), 'payment\ndue'],
  ]),
)

t.test('styles pass on what they raise, strike and hide', async (t) => {
  const style = (id, properties, base = '') =>
    `<w:style w:styleId="${id}"><w:name w:val="${id}"/><w:basedOn w:val="${base}"/><w:rPr>${properties}</w:rPr></w:style>`
  const styles = [
    style('Up', UP),
    style('Cite', '', 'Up'),
    style('Gone', '<w:strike/>', 'Gone'),
    style('Secret', '<w:vanish/>'),
    style('Quote', ''),
    style('Code', ''),
  ]
  const parts = { 'word/styles.xml': `<w:styles>${styles.join('')}</w:styles>` }
  const [ofRun, ofParagraph] = ['rStyle', 'pStyle'].map((name) => (id) => `<w:${name} w:val="${id}"/>`)
  await check(
    t,
    [
      [
        run('75') + run('1', ofRun('Cite')) + run('x', `${ofRun('Up')}<w:vertAlign w:val="baseline"/>`),
        '75^1x',
      ],
      [run('old ') + run('new', '<w:strike w:val="0"/>'), '~~old~~ new', ofParagraph('Gone')],
      [run('twice is none', ofRun('Gone')), 'twice is none', ofParagraph('Gone')],
      ['a draft', '[hidden: a draft]', ofParagraph('Secret')],
      ['said', '> said', ofParagraph('Quote')],
      ['  x = 1', '```\n  x = 1\n```', ofParagraph('Code')],
    ],
    parts,
  )
  const styled = table([cell('a')]).replace('<w:tr>', '<w:tblPr><w:tblStyle w:val="Gone"/></w:tblPr>$&')
  t.strictSame(await blocksOf(withParts(docx([styled]), parts)), ['|  |\n| --- |\n| ~~a~~ |'])
})

t.test('fields and forms', (t) =>
  check(t, [
    [field('HYPERLINK "https://e.org" \\l "top"', 'home'), '[home](https://e.org#top)'],
    [field('HYPERLINK \\l "_Toc1"', 'Terms'), 'Terms'],
    [field(inRun('<w:instrText>IF </w:instrText>') + field('MERGEFIELD n', '7'), 'many'), 'many'],
    [run('Name: ') + field('FORMTEXT', 'Ann', '<w:textInput/>') + field('XE "index"'), 'Name: Ann'],
    [field('FORMCHECKBOX', '', '<w:checkBox><w:default w:val="1"/></w:checkBox>') + run(' yes'), '[x] yes'],
    [
      field(
        'FORMCHECKBOX',
        undefined,
        '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>',
      ),
      '[ ]',
    ],
    [control('<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>', run('☐')) + run(' no'), '[ ] no'],
    [control('<w:showingPlcHdr/>', run('Enter ') + run('a date')), '[not filled in: Enter a date]'],
    [run('5 ') + field('SYMBOL 177 \\f "Symbol"'), '5 ±'],
    ['<w:fldSimple w:instr="REF total"/>', '{REF total}'],
    [mark('begin', '<w:checkBox/>') + mark('separate'), '[ ]'],
    ['after a form that never ends', 'after a form that never ends'],
    [mark('begin') + run('a field that never ends'), 'a field that never ends'],
  ]),
)

t.test('equations are LaTeX', (t) => {
  const math = (text) => `<m:r><m:t>${text}</m:t></m:r>`
  const made = (name, parts, settings = '') =>
    `<m:${name}><m:${name}Pr>${settings}</m:${name}Pr>` +
    Object.entries(parts)
      .map(([part, text]) => `<m:${part}>${text.startsWith('<') ? text : math(text)}</m:${part}>`)
      .join('') +
    `</m:${name}>`
  const cases = [
    [made('f', { num: '1', den: '2' }), '\\frac{1}{2}'],
    [made('nary', { sub: 'i=1', sup: 'n', e: 'πr' }, '<m:chr m:val="∑"/>'), '\\sum_{i=1}^{n}{\\pi r}'],
    [made('rad', { deg: '3', e: made('sSubSup', { e: 'x', sub: '0', sup: '2' }) }), '\\sqrt[3]{{x}_{0}^{2}}'],
    [
      made(
        'd',
        { e: made('m', { mr: `<m:e>${math('a')}</m:e><m:e>${math('b')}</m:e>` }) },
        '<m:begChr m:val="{"/><m:endChr m:val=""/>',
      ),
      '\\left\\{\\begin{matrix}a & b\\end{matrix}\\right.',
    ],
    [
      made('func', { fName: made('limLow', { e: 'lim', lim: 'n→∞' }), e: made('acc', { e: 'x' }) }),
      '\\underset{n\\rightarrow\\infty}{lim}{\\hat{x}}',
    ],
    [`${made('bar', { e: 'z' }, '<m:pos m:val="top"/>')}<w:del>${math('9')}</w:del>`, '\\overline{z}'],
    ['<m:r><w:del><m:t>9</m:t></w:del></m:r><m:r><w:ins><m:t>3</m:t></w:ins></m:r>', '3'],
    [math('y') + made('rad', { e: `<w:del>${math('2')}</w:del>` }, '<m:ctrlPr><w:del/></m:ctrlPr>'), 'y'],
    [made('borderBox', { e: '5' }, '<m:strikeH m:val="1"/>'), '\\cancel{5}'],
  ]
  return check(
    t,
    cases.map(([content, latex]) => [`<m:oMath>${content}</m:oMath>`, `$${latex}$`]),
  )
})

t.test('lists count as Word does', async (t) => {
  const level = (at, format, text, more = '', start = 1) =>
    `<w:lvl w:ilvl="${at}"><w:start w:val="${start}"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/>${more}</w:lvl>`
  const list = (id, levels) =>
    `<w:abstractNum w:abstractNumId="${id}">${levels}</w:abstractNum>${instance(id, id)}`
  const instance = (id, of, override = '') =>
    `<w:num w:numId="${id}"><w:abstractNumId w:val="${of}"/>${override}</w:num>`
  const item = (id, at, text = 'x', more = '') =>
    paragraph(text, `<w:numPr><w:ilvl w:val="${at}"/><w:numId w:val="${id}"/></w:numPr>${more}`)
  const listed = async (items, lists) =>
    read(
      await withParts(docx(items), { 'word/numbering.xml': `<w:numbering>${lists.join('')}</w:numbering>` }),
    )

  const outline = [
    list(
      1,
      level(0, 'upperRoman', '%1.') +
        level(1, 'lowerLetter', '%1.%2') +
        level(2, 'decimal', '%1.%2.%3', '<w:isLgl/><w:lvlRestart w:val="0"/>'),
    ),
    instance(2, 1),
    instance(3, 1, '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'),
    list(4, level(0, 'bullet', '\uf0fc', '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>')),
  ]
  const items = [
    ...[0, 1, 2, 1, 0, 2].map((at) => item(1, at)),
    item(1, 0, run('unseen', '<w:vanish/>'), '<w:rPr><w:vanish/></w:rPr>'),
    item(1, 0, 'joined ', '<w:rPr><w:del/></w:rPr>'),
    ...[2, 3, 3, 4].map((id) => item(id, 0)),
  ]
  t.equal(
    (await listed(items, outline)).text,
    'I. x\n  I.a x\n    1.1.1 x\n  I.b x\nII. x\n    2.1.2 x\n\n[hidden: unseen]\n\nIII. joined x\n\nVII. x\nVIII. x\n\n- ✓ x\n',
  )

  const formats = [
    ['lowerLetter', 28, 'bb'],
    ['lowerRoman', 1994, 'mcmxciv'],
    ['decimalZero', 7, '07'],
    ['ordinal', 112, '112th'],
    ['ordinal', 23, '23rd'],
    ['cardinalText', 21, 'Twenty-one'],
    ['ordinalText', 40, 'Fortieth'],
    ['chicago', 6, '††'],
    ['decimalEnclosedCircle', 12, '⑫'],
    ['chineseCounting', 21, '二十一'],
    ['ideographDigital', 10, '一〇'],
    ['russianLower', 10, 'к'],
    ['hebrew1', 15, 'טו'],
    ['ganada', 3, '다'],
    ['bahtText', 4, '4'],
    ['upperLetter', 2e9, '2000000000'],
  ]
  const { text, reason } = await listed(
    formats.map((_, at) => item(at + 1, 0)),
    formats.map(([format, start], at) => list(at + 1, level(0, format, '%1', '', start))),
  )
  t.equal(text, formats.map(([, , shown]) => `${shown} x\n`).join('\n'))
  t.match(reason, /2 list numbers of an unknown style/)
})

t.test('merged, missing and nested cells keep the others in their columns', async (t) => {
  const inner = table([cell('n1'), cell('n2')], [cell('n3'), cell('n4')])
  const rows = table(
    [
      '<w:trPr><w:tblHeader/></w:trPr>',
      cell('A', '<w:gridSpan w:val="2"/>'),
      cell('C', '<w:vMerge w:val="restart"/>'),
    ],
    [
      '<w:trPr><w:gridBefore w:val="1"/></w:trPr>',
      cell(paragraph('b1') + paragraph('b2')),
      cell('', '<w:vMerge/>'),
    ],
    [cell(inner), control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', cell('☒'))],
  )
  t.strictSame(await blocksOf(docx([table([cell('Another table')]), rows])), [
    '|  |\n| --- |\n| Another table |',
    '| A |  | C |\n| --- | --- | --- |\n|  | b1<br>b2 |  |\n| n1 / n2<br>n3 / n4 | [x] |  |',
  ])
})

t.test('a cell spans no more columns than Word allows', async (t) => {
  const [block] = await blocksOf(docx([table([cell('a', '<w:gridSpan w:val="1000"/>')])]))
  t.equal(block.match(/---/g).length, 65)
})

t.test('a first row that is like the others is no header', async (t) => {
  const tables = ['Item,Price;Desk,120', ',2024 €;Desk,120', 'Desk,120;Lamp,30', 'a,a;b,c', 'a,;b,c', 'a,b']
  const tableOf = (rows) => table(...rows.split(';').map((row) => row.split(',').map((text) => cell(text))))
  t.strictSame(
    (await blocksOf(docx(tables.map(tableOf)))).map((block) => block.split('\n')[0]),
    ['| Item | Price |', '|  | 2024 € |', ...Array(4).fill('|  |  |')],
  )
})

t.test('colours are counted, apart from those of ink, paper and headers', async (t) => {
  const [red, marked, grey] = [
    'color w:val="FF0000"',
    'highlight w:val="yellow"',
    'color w:val="222222"',
  ].map((look) => paragraph(run('a', `<w:${look}/>`)))
  const filled = (fill) => cell('b', `<w:shd w:fill="${fill}"/>`)
  const file = docx([
    red,
    marked,
    grey,
    table([filled('0000FF'), cell(red)], [filled('00FF00'), filled('auto')]),
  ])
  t.equal((await read(await file)).reason, 'Not rendered in the text: 2 text colours, 1 cell colour.')
})

t.test('headers and footers are given once, with the pages that show them', async (t) => {
  const named = (side, type, id) => `<w:${side}Reference w:type="${type}" r:id="${id}"/>`
  const first = `<w:sectPr>${named('header', 'first', 'b')}${named('header', 'default', 'a')}<w:titlePg/></w:sectPr>`
  const last = `<w:sectPr>${named('header', 'default', 'c')}${named('footer', 'default', 'd')}${named('footer', 'even', 'e')}</w:sectPr>`
  const margin = (id, content) => ['header', `${id}.xml`, `<w:hdr>${paragraph(content)}</w:hdr>`]
  const file = await withRelated(docx([paragraph('Body '.repeat(2000), first), last]), MAIN, {
    a: margin('a', 'Acme'),
    b: margin('b', inRun('<w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict>')),
    c: margin('c', 'Acme'),
    d: margin('d', field('PAGE', '1')),
    e: margin('e', 'Old title'),
  })
  t.strictSame((await blocksOf(file)).slice(1), [
    'Header: Acme',
    'Header of the first page: Text box: DRAFT',
    'Footer that no page shows: Old title',
  ])
  t.match((await read(file)).reason, /ends with 3 headers or footers/)
})

t.test('a document that is taken in is read in its place', async (t) => {
  const chunks = {
    docx: await docx(['From Word']),
    html: Buffer.from('\ufeff<h2>Über</h2><p>HTML</p>', 'utf16le'),
    mht: 'MIME-Version: 1.0\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n<p>1 =3D 1</p>',
    txt: 'Plain\r\n[page 2]',
    rtf: '{\\rtf1 Rich}',
  }
  const file = await withRelated(
    docx(Object.keys(chunks).map((id) => `<w:altChunk r:id="${id}"/>`)),
    MAIN,
    Object.fromEntries(Object.entries(chunks).map(([id, content]) => [id, ['aFChunk', `c.${id}`, content]])),
  )
  t.strictSame(await blocksOf(file), [
    'From Word',
    '## Über',
    'HTML',
    '1 = 1',
    'Plain\n\\[page 2]',
    'Embedded file (member word/c.rtf)',
  ])
  t.equal((await search(file, 'From Word|Plain|Rich')).matches, 3, 'each is searched once')
  t.equal((await read(file, { member: 'word/c.rtf' })).text, chunks.rtf)
})

t.test('pictures and embedded files are members, and what is not rendered is counted', async (t) => {
  const drawn = (content) =>
    inRun(`<w:drawing><wp:inline><wp:docPr descr="A map"/>${content}</wp:inline></w:drawing>`)
  const body = [
    drawn('<pic:pic><a:blip r:embed="a"/></pic:pic>'),
    inRun(
      '<w:object><v:shape><v:imagedata r:id="a"/></v:shape><o:OLEObject ProgID="Word.Document.12" r:id="b"/></w:object>',
    ),
    drawn('<c:chart r:id="c"/>'),
    run('Signed ') + inRun('<w:contentPart/><w:dayLong/><w:sym w:font="Acme" w:char="F041"/>'),
  ]
  const file = await withRelated(docx(body.map((content) => paragraph(content))), MAIN, {
    a: ['image', 'media/map.png', await (await noise(8, 8)).png().toBuffer()],
    b: ['package', 'embeddings/annex.docx', await docx(['The annex'])],
    c: ['chart', 'chart.xml', '<chart><ser><val><f>Data!B2:B5</f></val></ser></chart>'],
  })
  t.strictSame(await blocksOf(file), [
    'Picture: A map (member word/media/map.png)',
    'Embedded file: Word.Document.12 (member word/embeddings/annex.docx)',
    'Chart:\nSeries: =Data!B2:B5',
    'Signed \ufffd',
  ])
  t.match(
    (await read(file)).reason,
    /1 picture, 1 embedded file, 1 ink drawing, 1 element of an unknown kind, 1 symbol of an unknown font/,
  )
  t.has(await read(file, { member: 'word/media/map.png' }), { view: 'image', width: 8 })
  t.has(await read(file, { member: 'word/embeddings/annex.docx' }), { text: 'The annex\n' })
})

t.test('a damaged part costs only that part', async (t) => {
  const body = ['# Terms', paragraph(run('Due') + inRun('<w:footnoteReference w:id="1"/>'))]
  for (const part of ['styles', 'numbering', 'footnotes', 'comments', '_rels/document.xml']) {
    const path = `word/${part}.${part.includes('/') ? 'rels' : 'xml'}`
    const { text, reason } = await read(await withParts(docx(body), { [path]: '<cut' }))
    t.match(text, /^# Terms\n\nDue\[\^1\]\n/)
    t.match(reason, `could not be read, so what they hold is missing: ${path}.`)
  }
})

t.test("headings have their lines, and a paragraph can't forge one of ours", async (t) => {
  const filler = Array(300).fill('A sentence that is only here to make the document long.')
  const file = await docx(['# First', table([cell('a')], [cell('b')]), '[page 3]', ...filler, '# Second'])
  const { text } = await read(file)
  t.match(text, '\n\\[page 3]\n')
  const overview = (await session.overview(await idOf(file))).content[1].text
  t.match(overview, new RegExp(`^${text.split('\n').indexOf('# Second') + 1}:.*Second$`, 'm'))
})

t.test('what has no value is counted, and what is overlong is cut', async (t) => {
  const range = (end) => `<w:commentRange${end} w:id="0"/>`
  const blocks = [
    paragraph('Deep', '<w:outlineLvl w:val="8"/>'),
    paragraph(inRun('<w:object><w:control/></w:object>')),
    paragraph(field(`QUOTE ${'q'.repeat(300)}`)),
    paragraph(range('Start') + run('w'.repeat(100)) + range('End') + inRun('<w:commentReference w:id="0"/>')),
  ]
  const { text, reason } = await read(await docx(blocks, { comment: 'Why?' }))
  for (const shown of [/^#{6} Deep/, /A control, whose value is not known/, /\{QUOTE q{194}\}/, /"w{60}…"/])
    t.match(text, shown)
  t.match(reason, /1 ActiveX control, 1 field with no stored result/)
})
