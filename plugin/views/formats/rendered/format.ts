// A text that stands for a document. Its source is read as any text is; a helper process renders it when that is asked for.
import { fileBytes } from '../../bytes.js'
import { documentHelper } from '../../helper/index.js'
import { UTF_8 } from '../../text/encoding.js'
import type { Format, Kept, Members, Node, TextRequest, ViewedFile } from '../../tree.js'
import { textNode } from '../plain-text.js'
import type { Rendering } from './writer.js'

interface Renderer {
  render(path: string, renderedPath: string, encoding?: string): Promise<Rendering>
}

function membersOf(file: ViewedFile, { path, details }: Kept<Rendering>): Members {
  const byPath = new Map(details.members.map((member) => [member.path, member]))
  return {
    byPath,
    open({ path: name }) {
      const { size, start } = byPath.get(name)!
      return Promise.resolve(file.inner(`member ${name}`, name, fileBytes(path, size, start)))
    },
  }
}

/** `name` is the `format` of the rendered form. That of the source stays `text`. */
export function renderedFormat(name: string, renderer: URL, recognises: Format['recognises']): Format {
  function open(file: ViewedFile): Node {
    const rendering = ({ encoding }: TextRequest = {}): Promise<Kept<Rendering>> =>
      file.keep(encoding ? `${name} ${encoding.name}` : name, async (path, signal) => {
        const call = documentHelper.callerOf<Renderer>(renderer, signal)
        return call('render', await file.localPath(), path, encoding?.name)
      })
    return {
      ...textNode(file),
      members: async () => membersOf(file, await rendering()),
      async rendered(request) {
        const kept = await rendering(request)
        const { textBytes, headings, notes } = kept.details
        return {
          kind: 'document',
          name,
          notes,
          text: () => Promise.resolve({ bytes: fileBytes(kept.path, textBytes), encoding: UTF_8, start: 0 }),
          headings: () => Promise.resolve(headings),
          members: () => Promise.resolve(membersOf(file, kept)),
        }
      },
    }
  }
  return { name, recognises, open }
}
