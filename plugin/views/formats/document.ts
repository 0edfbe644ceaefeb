// The tree of a document that is converted to one file of text.
import { fileBytes } from '../bytes.js'
import { UTF_8 } from '../text/encoding.js'
import type { Kept, Node, PartKind, Text } from '../tree.js'
import type { Outline, Part } from '../text/text-file.js'

export function wholeText({ path, size, details: { parts = [], notes } }: Kept<Outline>): Text {
  const scans = parts.filter(({ blank }) => blank).map(({ name }) => name)
  return { bytes: fileBytes(path, size), encoding: UTF_8, start: 0, scans, notes }
}

/** A page's text begins with its heading, below which its lines count. A sheet's has none. */
function partText({ path, details }: Kept<Outline>, kind: PartKind, part: Part): Text {
  const from = kind === 'page' ? part.heading : part.start
  return {
    bytes: fileBytes(path, part.end - from, from),
    encoding: UTF_8,
    start: part.start - from,
    headed: true,
    damage: part.damage,
    notes: details.notes,
    ...(part.blank && { isPlaceholder: true, scans: [part.name] }),
  }
}

export function documentNode(name: string, converted: () => Promise<Kept<Outline>>, holds?: PartKind): Node {
  const node: Node = { kind: 'document', name, text: async () => wholeText(await converted()) }
  if (!holds) return node
  return {
    ...node,
    holds,
    async children() {
      const kept = await converted()
      return (kept.details.parts ?? []).map((part) => ({
        kind: holds,
        name: part.name,
        text: () => Promise.resolve(partText(kept, holds, part)),
      }))
    },
  }
}
