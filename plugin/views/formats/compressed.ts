// A compressed file is read as the file inside it.
import { type Expand, type Format, type Node, Unreadable, type ViewedFile } from '../tree.js'
import { tar } from './tar.js'

const MAX_WRAPPINGS = 2

/** How many times over a file had been compressed. */
const wrappings = new WeakMap<ViewedFile, number>()

/** What unpacking had to say holds for each form of the node. */
function withNotes(node: Node, notes: string[]): Node {
  return {
    ...node,
    notes: [...notes, ...(node.notes ?? [])],
    ...(node.rendered && { rendered: async (request) => withNotes(await node.rendered!(request), notes) }),
    ...(node.recognised && { recognised: async () => withNotes(await node.recognised!(), notes) }),
  }
}

export function compressedFormat(
  name: string,
  recognises: Format['recognises'],
  expanding: (file: ViewedFile) => Expand,
): Format {
  const decompress: Format['decompress'] = (file) =>
    file.expand(name, file.name.replace(/\.\w+$/, ''), expanding(file))
  return {
    name,
    recognises,
    decompress,
    async open(file) {
      const times = wrappings.get(file) ?? 0
      if (times === MAX_WRAPPINGS) throw new Unreadable(`It is compressed more than ${times} times over.`)
      const inner = await decompress(file)
      wrappings.set(inner.file, times + 1)
      const node = await inner.file.open()
      return {
        ...withNotes(node, inner.notes),
        name: node.name === tar.name ? tar.name : name,
      }
    },
  }
}
