// `npm run test:agents [-- PROGRAM… | all] [--grep TEXT]`: the real agent programs, against a scripted model.
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { install, PINNED } from './support/install.js'
import { runIsolated } from './support/isolate.js'

const SCENARIOS = fileURLToPath(new URL('scenarios/index.js', import.meta.url))
const KNOWN = Object.keys(PINNED)

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { grep: { type: 'string', default: '' } },
})
const named = positionals.flatMap((name) => (name === 'all' ? KNOWN : name))
const programs = named.length > 0 ? [...new Set(named)] : ['claude', 'codex']

if (programs.every((name) => KNOWN.includes(name))) {
  process.exitCode = await runIsolated(install(programs), [
    'node',
    SCENARIOS,
    JSON.stringify({ programs, ...values }),
  ])
} else {
  console.error(`Name programs among ${KNOWN.join(', ')}, or all.`)
  process.exitCode = 2
}
