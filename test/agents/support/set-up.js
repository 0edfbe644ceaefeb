// Each program's set-up, read from the page that users read.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { PINNED } from './install.js'
import { PROGRAMS } from './programs.js'

const PAGE = readFileSync(new URL('../../../docs/mcp.md', import.meta.url), 'utf8')

/** The first code block under the program's heading: `{command}`, or `{file, text}` for a file under HOME. */
export function documentedSetUp(name) {
  const { heading } = PROGRAMS[name]
  const section = PAGE.split(/^#+ /m).find((part) => part.startsWith(`${heading}\n`))
  const [, before, language, text] = /^(.*?)```(\w+)\n(.*?)```/s.exec(section)
  assert.ok(before.includes(PINNED[name].version), `the docs must name the tested version of ${heading}`)
  return language === 'sh' ? { command: text } : { file: /`~\/(.+?)`/.exec(before)[1], text }
}
