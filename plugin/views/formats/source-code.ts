// Source code is read as plain text. Its survey is its least indented declarations, found without a parser.
import { counted } from '../../utilities/counted.js'
import { linesIn } from '../text/each-line.js'
import { clipped } from '../brief.js'
import type { Format, Survey, Text } from '../tree.js'
import { surveyedNode } from './surveyed.js'

const SUFFIXES =
  /\.([cm]?[jt]sx?|pyi?|rb|go|rs|java|kts?|scala|swift|cs|[ch](pp|xx)?|cc|hh|mm?|php|lua|pl|pm|(ba|z)?sh|dart|exs?|zig|jl|proto|tf|vue|svelte)$/i
const MAX_KEPT = 5000
/** A deeper level is listed too, as a class's methods are, while all levels together have no more than this. */
const ENOUGH = 90
const FEW = 10

const MODIFIERS =
  '(?:(?:export|default|declare|pub(?:\\(\\w+\\))?|public|private|protected|internal|static|abstract|final|sealed|open|' +
  'override|async|unsafe|extern|inline|partial|data|local) )*'
const DECLARATION = new RegExp(
  `^${MODIFIERS}(?:function|def|defp|defmodule|fn|fun|func|sub|class|struct|enum|union|interface|trait|impl|type|` +
    'typedef|module|mod|namespace|object|record|protocol|extension|message|service|resource|macro_rules!)[ *<]',
)
const VARIABLE = new RegExp(`^(?:${MODIFIERS}(?:const|let|var|val|static) [\\w$]|[A-Z][A-Z\\d_]+ *[:=])`)
/** `name(…)` after at most a type, as the C family begins a function or a method. */
const SIGNATURE = /^(?:[\w$:<>,*&?.[\]]+(?<!:) +){0,8}[*&]*[#~\w$:]+(?:<[^()]*>)? ?\((?:.*\{|[^;=]*;?)$/
const STATEMENT =
  /^(?:if|else|elif|for|foreach|while|switch|match|catch|do|try|return|await|throw|raise|new|with|assert|yield|import|from|case|defer|go)\b/

function declares(code: string, indent: number): boolean {
  if (DECLARATION.test(code) || (indent === 0 && VARIABLE.test(code))) return true
  if (STATEMENT.test(code) || !SIGNATURE.test(code)) return false
  // Without a type or a body, it is a call.
  return /^[^(]+ [^ (]+ ?\(/.test(code) || (code.endsWith('{') && !/=>|\(\{|, \{/.test(code))
}

async function survey(text: Text, signal: AbortSignal): Promise<Survey> {
  const levels = new Map<number, { found: [line: number, entry: string][]; total: number }>()
  let lineCount = 0
  await linesIn(text, signal, (line, number) => {
    lineCount = number
    const code = line.trimStart().slice(0, 200)
    const indent = line.length - line.trimStart().length
    if (indent > 16 || !declares(code, indent)) return
    const level = levels.get(indent) ?? { found: [], total: 0 }
    levels.set(indent, level)
    if (++level.total <= MAX_KEPT)
      level.found.push([
        number,
        `${number}:${line.slice(0, indent)}${clipped(code.replace(/ ?\{$/, ''), 100)}`,
      ])
  })

  const found: [number, string][] = []
  let total = 0
  for (const [, level] of [...levels].sort(([a], [b]) => a - b).slice(0, 3)) {
    if (total >= FEW && total + level.total > ENOUGH) break
    found.push(...level.found)
    total += level.total
  }
  const entries = found.sort(([a], [b]) => a - b).map(([, entry]) => entry)
  if (entries.length === 0) return { sections: [] }
  return {
    sections: [{ title: `${counted(lineCount, 'line')}; the least indented declarations`, entries, total }],
    notes: ['They were found by their look, so some may be missing.'],
  }
}

export const sourceCode: Format = {
  name: 'text',
  recognises: (head, file) => SUFFIXES.test(file.name) || /^#! ?\//.test(head.toString('latin1', 0, 4)),
  open: (file) => surveyedNode(file, (text) => survey(text, file.signal)),
}
