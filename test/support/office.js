// Office files from the XML of their parts, for what the simple makers in documents.js can't say.
import { buffer } from 'node:stream/consumers'
import { fromBufferPromise } from 'yauzl'
import { zipOf } from './documents.js'

/** A zip's `{ path: bytes }`. */
export async function unzipped(data) {
  const zip = await fromBufferPromise(await data)
  const parts = {}
  for await (const entry of zip.eachEntry())
    parts[entry.fileName] = await buffer(await zip.openReadStreamPromise(entry))
  return parts
}

/**
 * The file with more parts, which the part `from` names. `related` is `{ id: [type, target, content] }`. A target
 * without content is an address outside the file.
 */
export async function withRelated(file, from, related) {
  const parts = await unzipped(file)
  const [, folder, name] = /^(.*)\/(.*)$/.exec(from)
  const entries = Object.entries(related).map(([id, [type, target, content]]) => {
    if (content !== undefined) parts[`${folder}/${target}`] = content
    const mode = content === undefined ? 'TargetMode="External"' : ''
    return `<Relationship Id="${id}" Type="http://example.org/${type}" Target="${target}" ${mode}/>`
  })
  const list = `${folder}/_rels/${name}.rels`
  parts[list] = String(parts[list] ?? '<Relationships></Relationships>').replace(
    '</',
    `${entries.join('')}</`,
  )
  return zipOf(parts)
}

/** The file with these parts replaced. A function is given the old part's text. */
export async function withParts(file, changes) {
  const parts = await unzipped(file)
  for (const [path, change] of Object.entries(changes))
    parts[path] = typeof change === 'function' ? change(String(parts[path])) : change
  return zipOf(parts)
}

export const escaped = (text) => text.replace(/[^\w ]/gu, (character) => `&#${character.codePointAt(0)};`)

/** Word's XML. */
export const word = {
  run: (text, properties = '') =>
    `<w:r><w:rPr>${properties}</w:rPr><w:t xml:space="preserve">${text}</w:t></w:r>`,
  paragraph: (content, properties = '') =>
    `<w:p><w:pPr>${properties}</w:pPr>${content.startsWith('<') ? content : word.run(content)}</w:p>`,
  cell: (content, properties = '') =>
    `<w:tc><w:tcPr>${properties}</w:tcPr>${content.startsWith('<') ? content : word.paragraph(content)}</w:tc>`,
  table: (...rows) => `<w:tbl>${rows.map((cells) => `<w:tr>${cells.join('')}</w:tr>`).join('')}</w:tbl>`,
}

/** The XML of shapes, on a slide or a sheet. */
export const drawing = {
  run: (text, attributes = '', properties = '') =>
    `<a:r><a:rPr ${attributes}>${properties}</a:rPr><a:t>${text}</a:t></a:r>`,
  paragraph: (content) => `<a:p>${content.startsWith('<') ? content : drawing.run(content)}</a:p>`,
  /** `box` is `[left, top, width, height]`, in inches. */
  shape(content, box, attributes = '') {
    const [x, y, cx, cy] = (box ?? []).map((inches) => Math.round(inches * 914_400))
    const frame = box ? `<a:xfrm><a:off x="${x}" y="${y}"/><a:ext cx="${cx}" cy="${cy}"/></a:xfrm>` : ''
    const body = content.startsWith('<a:p>') ? content : drawing.paragraph(content)
    return `<p:sp><p:nvSpPr><p:cNvPr ${attributes}/></p:nvSpPr><p:spPr>${frame}</p:spPr><p:txBody>${body}</p:txBody></p:sp>`
  },
  frame: (content) => `<p:graphicFrame><a:graphic>${content}</a:graphic></p:graphicFrame>`,
  table(rows) {
    const cells = (row) => row.map((text) => `<a:tc>${drawing.paragraph(drawing.run(text))}</a:tc>`).join('')
    return drawing.frame(`<a:tbl>${rows.map((row) => `<a:tr>${cells(row)}</a:tr>`).join('')}</a:tbl>`)
  },
}
