// Sending a project beside git's own zip, and what the check for secrets adds to sending text.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CLI } from '../../support/daemon.js'
import { projects, writeFiles } from '../../support/projects.js'
import { interleave, MIB, seconds, settle, withSandboxes } from '../measure.js'

const SOURCES = new URL('../../../plugin/', import.meta.url)
const SEND = [process.execPath, CLI, 'send', 'alice', '--as', 'alice']

/** Each contender has `commands`, which run one after another. */
async function compare(box, daemon, contenders, rounds) {
  const { ms } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ commands }) => {
    await settle([daemon])
    async function run() {
      for (const [program, ...args] of commands) {
        const { code, stderr } = await box.launch(program, args).exited
        assert.equal(code, 0, stderr)
      }
    }
    return { ms: 1000 * (await seconds(run)) }
  })
  return ms
}

/** Starts of our own source files, each made different by its first line. */
function sourceFiles(folder, count) {
  const names = readdirSync(SOURCES, { recursive: true }).filter((name) => name.endsWith('.ts'))
  const texts = names.map((name) => readFileSync(new URL(name, SOURCES), 'utf8').slice(0, 3000))
  const file = (_, n) => [`${folder}/part-${n % 100}/file-${n}.ts`, `// ${n}\n${texts[n % texts.length]}`]
  return Object.fromEntries(Array.from({ length: count }, file))
}

const projectRow = {
  name: 'project',
  rounds: 5,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const box = newBox()
      const daemon = await box.serve()
      const dir = projects(box).repository('app', {
        '.gitignore': 'node_modules/\n',
        ...sourceFiles('src', 5000),
      })
      writeFiles(dir, sourceFiles('node_modules', 10_000))
      const archive = ['git', '-C', dir, 'archive', '--format=zip', '-o', '../app.zip', 'HEAD']
      const contenders = [
        { name: 'ours', commands: [[...SEND, '--project', dir]] },
        { name: '`git archive`, then `send`', commands: [archive, [...SEND, 'app.zip']] },
      ]
      const samples = await compare(box, daemon, contenders, rounds)
      return [
        {
          table: 'project',
          work: 'Sending a project of 5,000 files, beside 10,000 ignored ones, ms',
          samples,
          atMostTimes: 2,
        },
      ]
    }),
}

const secretsRow = {
  name: 'secrets',
  rounds: 5,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const box = newBox()
      const daemon = await box.serve(['--max-attachment-bytes=100MiB'])
      const line = (_, n) =>
        `2026-01-02T03:04:05.${n}Z INFO worker-${n % 7} GET https://api.example.com/items/${n * 7919} status=200\n`
      const log = Buffer.alloc(100 * MIB, Array.from({ length: 10_000 }, line).join(''))
      writeFileSync(join(box.dir, 'text.log'), log)
      // These first bytes make it a binary file, which is not checked.
      writeFileSync(join(box.dir, 'binary.log'), log.fill(Buffer.from([0, 255]), 0, 2))
      const contenders = [
        { name: 'checked', commands: [[...SEND, 'text.log']] },
        { name: 'not checked', commands: [[...SEND, 'binary.log']] },
      ]
      const samples = await compare(box, daemon, contenders, rounds)
      return [{ table: 'secrets', work: 'Sending a log of 100 MiB, ms', samples, atMostTimes: 2 }]
    }),
}

export const rows = [projectRow, secretsRow]
