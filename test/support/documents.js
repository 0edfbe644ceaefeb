// Small documents and images, made on the spot. Every maker gives a Buffer, or a promise of one.
import { buffer } from 'node:stream/consumers'
import { deflateSync } from 'node:zlib'
import { ZipFile } from 'yazl'

/** A zip of `{ path: content }`. */
export function zipOf(members, options) {
  const zip = new ZipFile()
  for (const [path, content] of Object.entries(members)) {
    zip.addBuffer(Buffer.from(content), path, { mtime: new Date(2024, 0, 1), ...options })
  }
  zip.end()
  return buffer(zip.outputStream)
}

export function pdfStream(content, entries = '') {
  const data = deflateSync(Buffer.from(content, 'latin1')).toString('latin1')
  return `<< ${entries} /Filter /FlateDecode /Length ${data.length} >>\nstream\n${data}\nendstream`
}

/** A PDF of these objects, numbered from 1. The first is the catalogue. */
export function pdfOfObjects(objects, trailer = '') {
  let file = '%PDF-1.4\n'
  const places = objects.map((object, index) => {
    const place = `${String(file.length).padStart(10, '0')} 00000 n \n`
    file += `${index + 1} 0 obj\n${object}\nendobj\n`
    return place
  })
  const size = objects.length + 1
  const table = `xref\n0 ${size}\n0000000000 65535 f \n${places.join('')}`
  const end = `trailer\n<< /Size ${size} /Root 1 0 R ${trailer} >>\nstartxref\n${file.length}\n%%EOF\n`
  return Buffer.from(file + table + end, 'latin1')
}

/** Stands in `pdf` for a scanned page: a picture, red above and blue below, and no text. */
export const SCAN = { content: '612 0 0 792 0 0 cm BI /W 1 /H 2 /BPC 8 /CS /RGB /F /AHx ID ff00000000ff> EI' }

/** A PDF of Letter pages. A page is its text in Latin-1, or `{ content, entries }` in PDF's own terms. */
export function pdf(pages, trailer) {
  const typeset = (text) => {
    const lines = text.split('\n').map((line) => `(${line.replace(/[\\()]/g, '\\$&')}) '`)
    return { content: `BT /F1 11 Tf 14 TL 54 750 Td ${lines.join('\n')} ET` }
  }
  const kids = pages.map((_, index) => `${4 + 2 * index} 0 R`).join(' ')
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${kids}] >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>',
  ]
  for (const page of pages) {
    const { content, entries = '' } = typeof page === 'string' ? typeset(page) : page
    objects.push(
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >> ` +
        `/Contents ${objects.length + 2} 0 R ${entries} >>`,
      pdfStream(content),
    )
  }
  return pdfOfObjects(objects, trailer)
}

export const PDF_SENTENCE = 'The warranty ends after eighteen months.'

/** Full pages of 48 lines. Line 20 of page 22 is PDF_SENTENCE. */
export function longPdf(pages = 30) {
  const line = (page, number) =>
    page === 22 && number === 20
      ? PDF_SENTENCE
      : `Clause ${page}.${number}: the supplier shall deliver lot ${(page * 7919 + number * 31) % 10_000} to the place that the buyer names.`
  const page = (number) => Array.from({ length: 48 }, (_, index) => line(number, index + 1)).join('\n')
  return pdf(Array.from({ length: pages }, (_, index) => page(index + 1)))
}

export const SCREENSHOT_LAST_LINE = 'Build 4817 failed: the disk is full'

/** A PNG of 1440 × 9000 with 12 px text. It ends in SCREENSHOT_LAST_LINE, above a red bar of 20 px. */
export async function tallScreenshot() {
  const { default: sharp } = await import('sharp')
  const line = (y, text) => `<text x="20" y="${y}" font-size="12" font-family="sans-serif">${text}</text>`
  const lines = Array.from({ length: 89 }, (_, index) => line(100 * index + 60, `Step ${index + 1} passed`))
  const svg =
    '<svg xmlns="http://www.w3.org/2000/svg" width="1440" height="9000"><rect width="1440" height="9000" fill="white"/>' +
    `${lines.join('')}${line(8960, SCREENSHOT_LAST_LINE)}<rect y="8980" width="1440" height="20" fill="red"/></svg>`
  return sharp(Buffer.from(svg)).removeAlpha().png({ compressionLevel: 1 }).toBuffer()
}

const SCHEMAS = 'http://schemas.openxmlformats.org'
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`
const OFFICE_TYPE = 'application/vnd.openxmlformats-officedocument'

const escaped = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)

/** A list of relationships, from `[type, target]`. Their ids are r0, r1 and so on. */
function relationships(targets) {
  const entries = targets.map(
    ([type, target], index) =>
      `<Relationship Id="r${index}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  )
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${entries.join('')}</Relationships>`
}

function officeFile(mainPart, mainType, parts) {
  return zipOf({
    '[Content_Types].xml':
      `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/>` +
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
      `<Override PartName="/${mainPart}" ContentType="${OFFICE_TYPE}.${mainType}.main+xml"/></Types>`,
    '_rels/.rels': relationships([['officeDocument', mainPart]]),
    ...parts,
  })
}

/**
 * A workbook of `{ name: rows }`. Rows are the XML within `sheetData`, or arrays of strings and numbers.
 * `formats` are the number formats of styles 1, 2 and so on: patterns, or the ids of built-in ones.
 * `strings` is the XML within each shared string. `parts` adds or replaces parts.
 */
export function workbook(sheets, { formats = [], strings = [], properties = '', parts } = {}) {
  const space = `xmlns="${SCHEMAS}/spreadsheetml/2006/main" xmlns:r="${RELATIONSHIPS}"`
  const cell = (value) =>
    typeof value === 'number'
      ? `<c><v>${value}</v></c>`
      : `<c t="inlineStr"><is><t>${escaped(value)}</t></is></c>`
  const data = (rows) =>
    Array.isArray(rows) ? rows.map((row) => `<row>${row.map(cell).join('')}</row>`).join('') : rows
  const names = Object.keys(sheets)
  const list = names.map(
    (name, index) => `<sheet name="${escaped(name)}" sheetId="${index + 1}" r:id="r${index}"/>`,
  )
  const patterns = formats.map((format, index) =>
    typeof format === 'string' ? `<numFmt numFmtId="${200 + index}" formatCode="${escaped(format)}"/>` : '',
  )
  const styles = formats.map(
    (format, index) => `<xf numFmtId="${typeof format === 'string' ? 200 + index : format}"/>`,
  )
  return officeFile('xl/workbook.xml', 'spreadsheetml.sheet', {
    'xl/workbook.xml': `<workbook ${space}><workbookPr ${properties}/><sheets>${list.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relationships([
      ...names.map((_, index) => ['worksheet', `worksheets/sheet${index + 1}.xml`]),
      ['styles', 'styles.xml'],
      ['sharedStrings', '/xl/sharedStrings.xml'],
    ]),
    'xl/styles.xml': `<styleSheet ${space}><numFmts>${patterns.join('')}</numFmts><cellXfs><xf numFmtId="0"/>${styles.join('')}</cellXfs></styleSheet>`,
    'xl/sharedStrings.xml': `<sst ${space}>${strings.map((string) => `<si>${string}</si>`).join('')}</sst>`,
    ...Object.fromEntries(
      names.map((name, index) => [
        `xl/worksheets/sheet${index + 1}.xml`,
        `<worksheet ${space}><sheetData>${data(sheets[name])}</sheetData></worksheet>`,
      ]),
    ),
    ...parts,
  })
}

/** A Word document. A block is XML, or a paragraph's text; after `# ` or `- ` it is a heading or an item of a list. */
export function docx(blocks, { footnote = '', comment } = {}) {
  const space = `xmlns:w="${SCHEMAS}/wordprocessingml/2006/main" xmlns:v="urn:schemas-microsoft-com:vml"`
  const properties = {
    '# ': '<w:pStyle w:val="Heading1"/>',
    '- ': '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>',
  }
  const paragraph = (block) => {
    if (block.startsWith('<')) return block
    const kind = properties[block.slice(0, 2)]
    return `<w:p><w:pPr>${kind ?? ''}</w:pPr><w:r><w:t>${escaped(kind ? block.slice(2) : block)}</w:t></w:r></w:p>`
  }
  const comments = comment ? `<w:comment w:id="0" w:author="alice">${paragraph(comment)}</w:comment>` : ''
  return officeFile('word/document.xml', 'wordprocessingml.document', {
    'word/document.xml': `<w:document ${space}><w:body>${blocks.map(paragraph).join('')}</w:body></w:document>`,
    'word/_rels/document.xml.rels': relationships(
      ['styles', 'numbering', 'footnotes', 'comments'].map((type) => [type, `${type}.xml`]),
    ),
    'word/styles.xml': `<w:styles ${space}><w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style></w:styles>`,
    'word/numbering.xml':
      `<w:numbering ${space}><w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/></w:lvl></w:abstractNum>` +
      '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>',
    'word/footnotes.xml': `<w:footnotes ${space}>${footnote && `<w:footnote w:id="1">${paragraph(footnote)}</w:footnote>`}</w:footnotes>`,
    'word/comments.xml': `<w:comments ${space}>${comments}</w:comments>`,
  })
}

/** A shape of a slide that holds this text, perhaps as a placeholder such as `title`. */
export function textShape(text, placeholder) {
  const role = placeholder ? `<p:ph type="${placeholder}"/>` : ''
  const paragraphs = text.split('\n').map((line) => `<a:p><a:r><a:t>${escaped(line)}</a:t></a:r></a:p>`)
  return `<p:sp><p:nvSpPr><p:nvPr>${role}</p:nvPr></p:nvSpPr><p:txBody>${paragraphs.join('')}</p:txBody></p:sp>`
}

/**
 * A presentation of slides `{ title, text, notes, shapes, linked }`. `shapes` is XML, which can name the part that
 * holds the XML `linked` as r0. The slides' parts are numbered backwards, as after slides have been moved.
 */
export function pptx(slides) {
  const space = `xmlns:p="${SCHEMAS}/presentationml/2006/main" xmlns:a="${SCHEMAS}/drawingml/2006/main" xmlns:r="${RELATIONSHIPS}"`
  const tree = (root, shapes) =>
    `<p:${root} ${space}><p:cSld><p:spTree>${shapes}</p:spTree></p:cSld></p:${root}>`
  const parts = {}
  const targets = slides.map(({ title, text, notes, shapes = '', linked = '<none/>' }, index) => {
    const number = slides.length - index
    const own = [title && textShape(title, 'title'), text && textShape(text), shapes]
    parts[`ppt/slides/slide${number}.xml`] = tree('sld', own.join(''))
    parts[`ppt/linked/part${number}.xml`] = linked
    parts[`ppt/slides/_rels/slide${number}.xml.rels`] = relationships([
      ['chart', `../linked/part${number}.xml`],
      ...(notes ? [['notesSlide', `../notesSlides/notesSlide${number}.xml`]] : []),
    ])
    if (notes) {
      const page = textShape(notes, 'body') + textShape(String(index + 1), 'sldNum')
      parts[`ppt/notesSlides/notesSlide${number}.xml`] = tree('notes', page)
    }
    return ['slide', `slides/slide${number}.xml`]
  })
  const list = slides.map((_, index) => `<p:sldId id="${256 + index}" r:id="r${index}"/>`)
  return officeFile('ppt/presentation.xml', 'presentationml.presentation', {
    'ppt/presentation.xml': `<p:presentation ${space}><p:sldIdLst>${list.join('')}</p:sldIdLst></p:presentation>`,
    'ppt/_rels/presentation.xml.rels': relationships(targets),
    ...parts,
  })
}
