// A file's own bytes as text: whether they are text at all, and how its lines end.
import { HEAD_BYTES, type Node, type Text, type TextRequest, Unreadable } from '../tree.js'
import type { LineMarks } from './line-marks.js'
import { faultAt } from './excerpt.js'

async function hasLineFeed({ bytes, encoding }: Text): Promise<boolean> {
  if (encoding.firstLineEnd(await bytes.slice(0, HEAD_BYTES)) > 0) return true
  let unseen = Buffer.alloc(0)
  for await (const chunk of bytes.chunks(0)) {
    unseen = Buffer.concat([unseen, chunk])
    if (encoding.firstLineEnd(unseen) > 0) return true
    unseen = unseen.subarray(unseen.length - (unseen.length % encoding.unitBytes))
  }
  return false
}

/** Throws `Unreadable`, with the likely cause, if the bytes at `offset` are not text. */
export async function checkIsText(text: Text, offset = text.start): Promise<void> {
  const fault = text.mayBeBinary && (await faultAt(text, offset))
  if (!fault) return
  const { name } = text.encoding
  if (text.start > 0 && name !== 'utf-8')
    throw new Unreadable('It begins as UTF-16 does, but is not valid UTF-16.')
  const where = offset > text.start ? 'This part' : 'It'
  if (fault === 'invalid') {
    throw new Unreadable(
      `${where} is not ${name.toUpperCase()}: it is binary, or text in another encoding. ` +
        'For text, call again with encoding, such as "windows-1252", "shift_jis" or "gbk".',
    )
  }
  // Only now: text in another encoding can begin with any signature, but holds no NUL.
  const { fileTypeFromBuffer } = await import('file-type')
  const head = await text.bytes.slice(0, HEAD_BYTES)
  const type = head.includes(0) ? await fileTypeFromBuffer(head).catch(() => undefined) : undefined
  throw new Unreadable(
    type
      ? `It is ${type.mime}, a binary format that can't be shown.`
      : `${where} holds NUL bytes: it is binary, or UTF-16 without a byte order mark, which encoding "utf-16le" reads.`,
  )
}

/** Checks that a file's own bytes are text. Without any line feed, lines end at carriage returns, as on the old Macs. */
export async function withLineEnds(text: Text, marks?: LineMarks): Promise<Text> {
  if (!text.mayBeBinary) return text
  await checkIsText(text)
  const returnsEndLines = marks?.returnsEndLines ?? !(await hasLineFeed(text))
  if (marks) marks.returnsEndLines = returnsEndLines
  return { ...text, returnsEndLines }
}

/** A node's text, for a question that goes through it line by line. The node must have one. */
export async function textByLines(node: Node, request?: TextRequest): Promise<Text> {
  return withLineEnds(await node.text!(request))
}
