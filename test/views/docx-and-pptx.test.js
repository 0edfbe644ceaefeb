import t from 'tap'
import { docx, pptx, textShape } from '../support/documents.js'
import { readingBox } from '../support/reading.js'

const { read } = await readingBox(t)
const textOf = async (file) => (await read(await file)).text

const run = (text) => `<w:r><w:t xml:space="preserve">${text}</w:t></w:r>`
const paragraph = (...runs) => `<w:p>${runs.join('')}</w:p>`

t.test('a Word document is Markdown, with its text boxes, footnotes and comments', async (t) => {
  const row = (...cells) =>
    `<w:tr>${cells.map((cell) => `<w:tc>${paragraph(run(cell))}</w:tc>`).join('')}</w:tr>`
  const box = `<w:txbxContent>${paragraph(run('In a box'))}</w:txbxContent>`
  const file = await docx(
    [
      '# Terms',
      '- one',
      '- 東京 🙂',
      `<w:tbl>${row('Item', 'Price')}${row('Desk', '120')}</w:tbl>`,
      paragraph(`<w:r><w:pict><v:shape><v:textbox>${box}</v:textbox></v:shape></w:pict></w:r>`),
      paragraph(run('Due in May'), '<w:r><w:footnoteReference w:id="1"/></w:r>'),
    ],
    { footnote: 'Net of tax', comment: 'Is this right?' },
  )
  const { format, text } = await read(file)
  t.equal(format, 'docx')
  t.strictSame(text.split('\n\n'), [
    '# Terms',
    '- one\n- 東京 🙂',
    '| Item | Price |\n| --- | --- |\n| Desk | 120 |',
    'Text box: In a box',
    'Due in May[^1]',
    '[^1]: Net of tax',
    'Comment by alice: Is this right?\n',
  ])
})

t.test('tracked changes count as accepted', async (t) => {
  const changed = paragraph(
    run('The price is '),
    '<w:del w:id="1"><w:r><w:delText>900</w:delText></w:r></w:del>',
    `<w:ins w:id="2">${run('750')}</w:ins>`,
    `<w:moveFrom w:id="3">${run(' moved away')}</w:moveFrom>`,
  )
  t.equal(await textOf(docx([changed])), 'The price is 750\n')
})

t.test("Word's text is as it was typed, with no escapes", async (t) => {
  const typed =
    'Call __init__ in C:\\temp\\_new with [a], <b>, *c* and `d`, for $5 [net] or $6, R&D, &amp; and &lt;'
  t.equal(await textOf(docx([typed])), `${typed}\n`)
  t.equal(await textOf(docx([])), '(This document has no text.)\n')
})

t.test('slides come in their order, with groups and notes', async (t) => {
  const file = await pptx([
    { title: 'Plan', text: 'First\nSecond', notes: 'Mention the budget' },
    {
      shapes: `<p:grpSp><p:grpSp>${textShape('Only in a group')}</p:grpSp></p:grpSp>${textShape('2', 'sldNum')}`,
    },
    {},
  ])
  t.has(await read(file), {
    format: 'pptx',
    pages: 3,
    text:
      '[page 1]\n# Plan\nFirst\nSecond\nNotes: Mention the budget\n' +
      '[page 2]\nOnly in a group\n[page 3]\n(This slide has no text.)\n',
  })
})

t.test("a slide's tables, charts, diagrams and pictures are told", async (t) => {
  const frame = (content) => `<p:graphicFrame><a:graphic>${content}</a:graphic></p:graphicFrame>`
  const words = (text) => `<a:p><a:r><a:t>${text}</a:t></a:r></a:p>`
  const row = (...cells) => `<a:tr>${cells.map((cell) => `<a:tc>${words(cell)}</a:tc>`).join('')}</a:tr>`
  const points = (values) =>
    Object.entries(values)
      .map(([at, value]) => `<pt idx="${at}"><v>${value}</v></pt>`)
      .join('')
  const series = `<tx>${points(['2024'])}</tx><cat>${points(['Q1', 'Q2', 'Q3'])}</cat><val>${points({ 0: 5, 2: 7 })}</val>`
  const twice = `<Choice>${textShape('Once')}</Choice><Fallback>${textShape('Once')}</Fallback>`
  const file = pptx([
    { shapes: frame(`<a:tbl>${row('Name', 'Rule')}${row('Or', 'a|b')}</a:tbl>`) },
    {
      shapes: frame('<chart r:id="r0"/>'),
      linked: `<chart><title><tx>${words('Sales')}</tx></title><ser>${series}</ser></chart>`,
    },
    {
      shapes: frame('<relIds r:dm="r0"/>'),
      linked: `<ptLst><pt>${words('Build')}</pt><pt>${words('Ship')}</pt></ptLst>`,
    },
    {
      shapes: `<p:pic><p:nvPicPr><p:cNvPr descr="A map"/></p:nvPicPr></p:pic><AlternateContent>${twice}</AlternateContent>`,
    },
  ])
  t.strictSame((await textOf(file)).split(/\[page \d\]\n/).slice(1), [
    '| Name | Rule |\n| --- | --- |\n| Or | a\\|b |\n',
    'Chart: Sales\n2024: Q1 = 5; Q3 = 7\n',
    'Build\nShip\n',
    'Picture: A map\nOnce\n',
  ])
})

t.test('a document whose body is damaged is a summary', async (t) => {
  const whole = await docx(['First'])
  for (const data of [
    whole.subarray(0, -30),
    await docx(['First', '<w:p><w:r>']),
    await pptx([{ shapes: '<p:sp>' }]),
  ]) {
    t.match(await read(data), { view: 'summary', reason: /damaged|cut off/ })
  }
})

t.test('a document nested past all reason is a summary', async (t) => {
  const nested = await docx([`${'<w:sdt>'.repeat(5000)}${'</w:sdt>'.repeat(5000)}`])
  t.match(await read(nested), { view: 'summary', format: 'docx', reason: /past a limit.*depth/ })
})
