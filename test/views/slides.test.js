// Slides say what they show.
import t from 'tap'
import { pptx, textShape } from '../support/documents.js'
import { drawing, withParts, withRelated } from '../support/office.js'
import { readingBox } from '../support/reading.js'
import { sample } from '../support/session.js'

const { read, search } = await readingBox(t)
const { run, paragraph, shape, frame, table } = drawing
const SLIDE = 'ppt/slides/slide1.xml'
const slidesOf = async (file) =>
  (await read(await file)).text
    .split(/^\[page \d+\]\n/m)
    .slice(1)
    .map((text) => text.trimEnd())
const slideOf = async (shapes, linked) =>
  (await slidesOf(pptx([{ shapes: [shapes].flat().join(''), linked }])))[0]
const points = (values) =>
  Object.entries(values)
    .map(([at, value]) => `<pt idx="${at}"><v>${value}</v></pt>`)
    .join('')

t.test('slides that LibreOffice saved', async (t) => {
  t.strictSame(await slidesOf(sample('layouts-by-libreoffice.pptx')), [
    '# Compare\nPros\nIII. fast\nIV. cheap\nCons\nloud\nhot\nNotes: say\n\\[page 9]',
    '# Facts\nOwner | Ann\nDue | May\nPlace | Oslo\nA footnote that spans all\nOff the slide: parked',
    '# Flow\nBuild\nShip\nChart: Share\nShare: 2025-01-01 = 0.125; 2025-02-01 = 0.07\n' +
      'Chart: N\nN: 2024 H1 = 1; 2024 H2 = 2; 2025 H1 = 3\nArrow: Build → Ship',
    '# KPI\n42%\ngrowth\n17\nhires\n3\nsites',
  ])
})

t.test('shapes come in the order in which they are read, whichever was drawn first', async (t) => {
  const at = (text, left, top, width = 3, height = 0.5) => shape(text, [left, top, width, height])
  const bold = (text) => run(text, 'b="1"')
  const grid = (...rows) => rows.flatMap((row, y) => row.map((text, x) => at(text, 1 + 4 * x, 1 + y)))
  for (const [shapes, expected] of [
    [[at('In', 1, 1), at('a', 1.3, 1.6), at('Out', 1, 3), at('b', 1.3, 3.6)], 'In,a,Out,b'],
    [[at('Top', 1, 0, 8), ...grid(['In', 'Out'], ['a', 'b']), at('End', 1, 5, 8)], 'Top,In,a,Out,b,End'],
    [grid([bold('In'), bold('Out')], ['a', 'c'], ['b', 'd']), 'In,a,b,Out,c,d'],
    [grid(['Owner:', 'Ann'], ['Due:', 'May']), 'Owner:,Ann,Due:,May'],
    [grid([bold('Owner'), 'Ann'], [bold('Due'), 'May']), 'Owner,Ann,Due,May'],
    [grid(['Rent', '800'], ['Power', '150']), 'Rent,800,Power,150'],
    [
      grid([bold('Item'), bold('Cost')], ['Rent', '800'], ['Power', '150']),
      'Item | Cost,Rent | 800,Power | 150',
    ],
    [
      [...grid(['Owner:', 'Ann'], ['Due:'], ['Place:', 'Oslo']), at('Map', 8.5, 1, 1, 3)],
      'Owner:,Ann,Due:,Place:,Oslo,Map',
    ],
    [[at('Card', 0, 0, 10, 7), at('left', 1, 1.1, 3, 4), at('right', 5, 1, 3, 4)], 'Card,left,right'],
    [[`<p:grpSp>${at('two', 1, 3)}${at('one', 1, 2)}</p:grpSp>`, at('three', 1, 4)], 'one,two,three'],
  ]) {
    t.equal(await slideOf(shapes.toReversed()), expected.replaceAll(',', '\n'))
  }
})

t.test('runs, equations and lists', async (t) => {
  const half =
    '<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>𝑥</m:t></m:r></m:den></m:f></m:oMath>'
  const item = (type, level = 0) => `<a:pPr lvl="${level}"><a:buAutoNum type="${type}"/></a:pPr>${run('x')}`
  const cases = [
    [run('$450') + run('2', 'baseline="30000"') + run(' CO') + run('2', 'baseline="-25%"'), '$450^2 CO_2'],
    [run('was', 'strike="dblStrike"') + run(' is', 'strike="noStrike"'), '~~was~~ is'],
    [run('docs', '', '<a:hlinkClick r:id="a"/>'), '[docs](https://e.org)'],
    [run('ok \uf0fc', '', '<a:sym typeface="Wingdings"/>'), 'ok ✓'],
    [`<a14:m>${half}</a14:m>`, '$\\frac{1}{x}$'],
    [item('arabicPeriod'), '1. x'],
    [item('alphaLcParenBoth', 1), '  (a) x'],
    [item('arabicPeriod'), '2. x'],
    [item('alphaLcParenBoth', 1), '  (a) x'],
    [`<a:pPr><a:buFont typeface="Wingdings"/><a:buChar char="û"/></a:pPr>${run('x')}`, '✗ x'],
    [item('arabicPeriod'), '1. x'],
  ]
  const file = pptx([{ shapes: shape(cases.map(([content]) => paragraph(content)).join('')) }])
  const [text] = await slidesOf(withRelated(file, SLIDE, { a: ['hyperlink', 'https://e.org'] }))
  t.strictSame(
    text.split('\n'),
    cases.map(([, line]) => line),
  )
})

t.test('a layout gives its numbering and its own words', async (t) => {
  const numbered = textShape('', 'body').replace(
    '<p:txBody>',
    '$&<a:lstStyle><a:lvl1pPr><a:buAutoNum type="arabicParenR"/></a:lvl1pPr></a:lstStyle>',
  )
  const layout = `<p:sldLayout><p:cSld><p:spTree>${numbered}${shape('Confidential')}</p:spTree></p:cSld></p:sldLayout>`
  const file = withRelated(pptx([{ shapes: textShape('a\nb', 'body') }]), SLIDE, {
    a: ['slideLayout', 'layout.xml', layout],
  })
  t.strictSame(await slidesOf(file), ['1) a\n2) b\nOn each slide of this layout: Confidential'])
})

t.test('what is hidden is marked, and footers and comments are given once', async (t) => {
  const footer = textShape('Draft', 'ftr')
  let file = pptx([
    { text: 'One', shapes: footer },
    { shapes: footer + shape('Answer', undefined, 'hidden="1"') },
  ])
  file = withParts(file, { [SLIDE]: (xml) => xml.replace('<p:sld ', '$&show="0" ') })
  file = withRelated(file, 'ppt/presentation.xml', {
    a: ['authors', 'authors.xml', '<list><author id="1" name="Ann"/></list>'],
  })
  const body = (text) => `<txBody>${paragraph(text)}</txBody>`
  file = await withRelated(file, SLIDE, {
    a: ['comments', 'old.xml', '<cmLst><cm authorId="1"><text>Wrong&#10;[page 7]</text></cm></cmLst>'],
    b: [
      'comments',
      'new.xml',
      `<cmLst><cm status="resolved"><replyLst><reply authorId="1">${body('Yes')}</reply></replyLst>${body('Sure?')}</cm></cmLst>`,
    ],
  })
  t.strictSame(await slidesOf(file), [
    'One\nFooter: Draft',
    '(This slide is hidden.)\n[hidden: Answer]\nComment by Ann: Wrong [page 7]\nComment (resolved): Sure?\nReply by Ann: Yes',
  ])
  t.match((await read(file)).reason, /Hidden slides, which the text includes: 2\./)
})

t.test('colours, animations and shapes without text are counted', async (t) => {
  const red = (text) => run(text, '', '<a:solidFill><a:srgbClr val="FF0000"/></a:solidFill>')
  const shapes = [shape(paragraph(run('On time') + red('late'))), shape(paragraph(red('All red'))), shape('')]
  const effect = '<p:cBhvr><p:tgtEl><p:spTgt spid="2"/></p:tgtEl></p:cBhvr>'
  const file = await withParts(pptx([{ shapes: shapes.join('') }]), {
    [SLIDE]: (xml) => xml.replace('</p:sld>', `<p:timing>${effect}${effect}</p:timing>$&`),
  })
  t.match((await read(file)).reason, 'text: 1 text colour, 1 shape without text, 1 shape animation.')
})

t.test('charts and diagrams', async (t) => {
  const chart = (labels, more = '', outer = '') =>
    slideOf(
      frame('<chart r:id="r0"/>'),
      `<chartSpace>${outer}<chart><ser><cat>${labels}</cat><val><formatCode>0%</formatCode>${points([0.075])}</val></ser>${more}</chart></chartSpace>`,
    )
  const numbers = (pattern, value) => `<numRef><formatCode>${pattern}</formatCode>${points([value])}</numRef>`
  const axis = (linked) => `<dateAx><numFmt formatCode="d/m/yy" sourceLinked="${linked}"/></dateAx>`
  t.equal(await chart(numbers('mmm\\-yy', '45658.0')), 'Chart:\nSeries: 2025-01-01 = 7.5%')
  t.equal(await chart(numbers('General', 45658), axis(0)), 'Chart:\nSeries: 2025-01-01 = 7.5%')
  t.equal(await chart(numbers('General', 2025), axis(1)), 'Chart:\nSeries: 2025 = 7.5%')
  t.equal(await chart(numbers('d/m/yy', 44196), '', '<date1904/>'), 'Chart:\nSeries: 2025-01-01 = 7.5%')
  const newer =
    '<chartSpace><chartData><data id="0"><strDim><lvl><pt idx="0">Start</pt></lvl></strDim><numDim><lvl><pt idx="0">100</pt></lvl></numDim></data></chartData>' +
    '<chart><series><tx><txData><v>Cash</v></txData></tx><dataId val="0"/></series></chart></chartSpace>'
  t.equal(await slideOf(frame('<chart r:id="r0"/>'), newer), 'Chart:\nCash: Start = 100')

  const people = ['Clerk', 'Chief', 'Sales'].map(
    (name) => `<pt modelId="${name}"><t>${paragraph(name)}</t></pt>`,
  )
  const links = [
    ['0', 'Chief', 0],
    ['Chief', 'Clerk', 1],
    ['Chief', 'Sales', 0],
  ].map(([from, to, place]) => `<cxn srcId="${from}" destId="${to}" srcOrd="${place}"/>`)
  const model = `<dataModel><ptLst><pt modelId="0" type="doc"/>${people.join('')}</ptLst><cxnLst>${links.join('')}</cxnLst></dataModel>`
  t.equal(await slideOf(frame('<relIds r:dm="r0"/>'), model), 'Chief\n  Sales\n  Clerk')
})

t.test("a shape's text can't add a row to a table", async (t) => {
  t.equal(await slideOf([table([['a'], ['b']]), shape('| forged |')]), '| a |\n| --- |\n| b |\n\n| forged |')
})

t.test('a damaged slide or chart costs only itself', async (t) => {
  const file = await pptx([
    { shapes: '<p:sp>' },
    { text: 'Sound', shapes: frame('<chart r:id="r0"/>') + frame('<model3d/>'), linked: '<chart' },
  ])
  const [first, second] = await slidesOf(file)
  t.match(first, /^\(This slide could not be read\. It is damaged/)
  t.has(await search(file, 'damaged'), { matches: 0, unsearched: 1 })
  t.equal(second, 'Sound\n(A chart here could not be read.)')
  t.match(
    (await read(file)).reason,
    /Damaged slides, whose text is missing: 1\..*part1\.xml.*1 chart, 1 object of another kind/,
  )
})

t.test('a level past the last counts as the last', async (t) => {
  const item = (level) => paragraph(`<a:pPr lvl="${level}"><a:buChar/></a:pPr>${run('item')}`)
  const [, last, past] = (await slideOf(shape([0, 8, 5000].map(item).join('')))).split('\n')
  t.equal(past, last)
})
