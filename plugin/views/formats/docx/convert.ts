// A Word document as Markdown.
import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { initSync, toMarkdownBytes } from '@firecrawl/anydoc-wasm'
import { messageOf, systemCode } from '../../../wire/errors.js'
import { Unreadable } from '../../tree.js'
import { OfficePackage, type Relationship } from '../office/package.js'
import { type Outline, TextFile } from '../text-file.js'
import { descendants } from '../office/xml.js'

initSync({
  module: await readFile(
    createRequire(import.meta.url).resolve('@firecrawl/anydoc-wasm/anydoc_wasm_bg.wasm'),
  ),
})

const ESCAPE = /\\([\\_*[\]<>~`$])|(&)amp;/
/** Math has no blank inside either dollar sign, and no digit after the last. So two prices are not taken for it. */
const CODE_OR_MATH = /^```[^]*?^```|^\$\$[^]*?^\$\$|`[^`\n]*`|\$(?! )[^$\n]*(?<! )\$(?!\d)/
const ESCAPE_OR_VERBATIM = new RegExp(`${ESCAPE.source}|${CODE_OR_MATH.source}`, 'gm')

/** Nobody renders this Markdown, and a search for `__init__` or `C:\temp` has to find it as it was typed. */
function withoutEscapes(markdown: string): string {
  return markdown.replace(
    ESCAPE_OR_VERBATIM,
    (verbatim, character?: string, ampersand?: string) => character ?? ampersand ?? verbatim,
  )
}

function markdownOf(bytes: Buffer): string {
  try {
    return withoutEscapes(toMarkdownBytes(bytes, 'docx').trimEnd())
  } catch (error) {
    if (systemCode(error) !== 'resourceLimit') throw error
    throw new Unreadable(`It is past a limit of the reader of Word documents (${messageOf(error)}).`)
  }
}

/** The converter leaves out the comments in the margin. */
async function commentsOf(office: OfficePackage, related: Relationship[]): Promise<string[]> {
  const part = related.find(({ type }) => type === 'comments')
  return (part ? await office.all(part.path, 'comment') : []).map((comment) => {
    const paragraphs = descendants(comment, 'p').map((paragraph) =>
      descendants(paragraph, 't')
        .map(({ text }) => text)
        .join(''),
    )
    const author = comment.attributes['w:author']
    return `Comment${author ? ` by ${author}` : ''}: ${paragraphs.join(' ')}`
  })
}

export async function convert(path: string, textPath: string): Promise<Outline> {
  const comments = await OfficePackage.open(path, async (office) => {
    const main = (await office.relationshipsOf('')).find(({ type }) => type === 'officeDocument')?.path ?? ''
    const related = await office.relationshipsOf(main)
    const notes = related.filter(({ type }) => ['footnotes', 'endnotes'].includes(type))
    // The converter would give as much as it can of a damaged part, without a word.
    for (const part of [main, ...notes.map((note) => note.path)]) await office.check(part)
    return commentsOf(office, related)
  })
  const body = markdownOf(await readFile(path))
  await TextFile.write(textPath, (text) =>
    text.add([body || '(This document has no text.)', ...comments].join('\n\n')),
  )
  return {}
}
