// A patch is read as plain text. Its survey is its files, with the lines that it adds and removes.
import { counted } from '../../utilities/counted.js'
import { linesIn } from '../text/each-line.js'
import { clipped } from '../brief.js'
import type { Format, Survey, Text } from '../tree.js'
import { surveyedNode } from './surveyed.js'

const MAX_LISTED = 5000
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/
const STATES = /^(new file|deleted file|rename from .*|copy from .*|new mode \d+|Binary|GIT binary)/

interface PatchedFile {
  line: number
  path: string
  added: number
  removed: number
  states: string[]
  hasHunks?: boolean
}

/** The path in a line such as `+++ b/src/a.c`, which may have a time after it. */
const pathIn = (header: string): string =>
  header
    .slice(4)
    .split('\t')[0]!
    .replace(/^("?)[ab]\//, '$1')

async function survey(text: Text, signal: AbortSignal): Promise<Survey> {
  const files: PatchedFile[] = []
  const subjects: string[] = []
  const all = { files: 0, added: 0, removed: 0 }
  let file: PatchedFile | undefined
  /** How many lines of each side the hunk still has. Within it, a line may look like any header. */
  let [older, newer] = [0, 0]
  let previous = ''
  /** Lines since the last that belongs to a file, and in all. */
  let [linesAfter, lineCount] = [0, 0]
  function begin(line: number, path: string): PatchedFile {
    linesAfter = 0
    file = { line, path, added: 0, removed: 0, states: [] }
    if (++all.files <= MAX_LISTED) files.push(file)
    return file
  }

  await linesIn(text, signal, (line, number) => {
    lineCount = number
    if (file && (older > 0 || newer > 0) && /^([ +\\-]|$)/.test(line)) {
      if (line.startsWith('\\')) return
      if (!line.startsWith('+')) older--
      if (!line.startsWith('-')) newer--
      const change = line.startsWith('+') ? 'added' : line.startsWith('-') ? 'removed' : undefined
      if (change) [file[change], all[change]] = [file[change] + 1, all[change] + 1]
      return
    }
    const hunk = HUNK.exec(line)
    linesAfter = hunk || file?.states.includes('binary') ? 0 : linesAfter + 1
    ;[older, newer] = hunk ? [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)] : [0, 0]
    if (line.startsWith('diff --git ')) begin(number, /.* "?b\/(.*?)"?$/.exec(line)?.[1] ?? line.slice(11))
    else if (line.startsWith('+++ ') && previous.startsWith('--- ')) {
      const named = file && !file.hasHunks ? file : begin(number - 1, '')
      named.path = pathIn(pathIn(line) === '/dev/null' ? previous : line)
      named.hasHunks = true
    } else if (line.startsWith('Subject: ') && subjects.length < MAX_LISTED)
      subjects.push(`${number}:${clipped(line, 200)}`)
    else if (file && !file.hasHunks && STATES.test(line))
      file.states.push(STATES.exec(line)![1]!.replace(/^(GIT b|B)/, 'b'))
    previous = line
  })

  // A log may begin with a diff.
  if (linesAfter > lineCount / 2) return { sections: [] }
  const entries = files.map(({ line, path, added, removed, states }) =>
    clipped(
      `${line}:${path} +${added} -${removed}${states.length > 0 ? ` (${states.join(', ')})` : ''}`,
      400,
    ),
  )
  const sections = [
    {
      title: `a patch of ${counted(all.files, 'file')}, +${all.added} -${all.removed} lines`,
      entries,
      total: all.files,
    },
    { title: 'commits', entries: subjects },
  ]
  return {
    sections: sections.filter(({ entries }) => entries.length > 0),
  }
}

export const patch: Format = {
  name: 'text',
  recognises: (head, file) =>
    /\.(patch|diff)$/i.test(file.name) ||
    /^(diff -|Index: |From [\da-f]{40} |--- .*\r?\n\+\+\+ )/.test(head.toString('latin1', 0, 500)),
  open: (file) => surveyedNode(file, (text) => survey(text, file.signal)),
}
