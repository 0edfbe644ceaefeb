// A Word document as Markdown.
import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { initSync, toMarkdownBytes } from '@firecrawl/anydoc-wasm'
import { messageOf, systemCode } from '../../wire/errors.js'
import { type Outline, Unreadable } from '../format.js'
import { OfficePackage } from './office-package.js'
import { TextFile } from './text-file.js'
import { descendants } from './xml.js'

initSync({
  module: await readFile(createRequire(import.meta.url).resolve('@firecrawl/anydoc-wasm/anydoc_wasm_bg.wasm')),
})

function markdownOf(bytes: Buffer): string {
  try {
    return toMarkdownBytes(bytes, 'docx').trimEnd()
  } catch (error) {
    if (systemCode(error) !== 'resourceLimit') throw error
    throw new Unreadable(`It is past a limit of the reader of Word documents (${messageOf(error)}).`)
  }
}

/** The converter leaves out the comments in the margin. */
async function commentsOf(office: OfficePackage): Promise<string[]> {
  const main = (await office.relationshipsOf('')).find(({ type }) => type === 'officeDocument')
  const part = main && (await office.relationshipsOf(main.path)).find(({ type }) => type === 'comments')
  return (part ? await office.all(part.path, 'comment') : []).map((comment) => {
    const paragraphs = descendants(comment, 'p').map((paragraph) =>
      descendants(paragraph, 't').map(({ text }) => text).join(''),
    )
    const author = comment.attributes['w:author']
    return `Comment${author ? ` by ${author}` : ''}: ${paragraphs.join(' ')}`
  })
}

export async function convert(path: string, textPath: string): Promise<Outline> {
  const body = markdownOf(await readFile(path))
  const comments = await OfficePackage.open(path, commentsOf)
  await TextFile.write(textPath, (text) => text.add([body || '(This document has no text.)', ...comments].join('\n\n')))
  return {}
}
