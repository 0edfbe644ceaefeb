import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { sandbox } from '../support/daemon.js'
import { pdf } from '../support/documents.js'

const ROOT = new URL('../../', import.meta.url)
const { dependencies, optionalDependencies } = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8'))

/** None of these looks into a file that was sent. */
const DAEMON_MAY_LOAD = [
  'ajv',
  'better-sqlite3',
  'commander',
  'content-disposition',
  'find-my-way',
  'koffi',
  'mime',
  'ms',
  'p-limit',
  'pino',
  'range-parser',
  'rfc4648',
  'selfsigned',
  'ulid',
  'undici',
  'xbytes',
]

/** V8's coverage reports name every script that a process or its threads compiled, imported or required. */
function scriptsIn(reports) {
  return readdirSync(reports).flatMap((name) =>
    JSON.parse(readFileSync(join(reports, name), 'utf8')).result.map(({ url }) => url),
  )
}

t.test('a daemon that carries a PDF and a zip loads no parser', async (t) => {
  const box = sandbox(t)
  const reports = join(box.dir, 'reports')
  const daemon = await box.serve([], { env: { NODE_V8_COVERAGE: reports } })
  writeFileSync(join(box.dir, 'report.pdf'), pdf(['Revenue rose.']))
  const folder = fileURLToPath(new URL('fixtures/samples', ROOT))
  await box.run(['inbox', '--as', 'bob'])
  const sent = await box.run(['send', 'bob', 'report.pdf', folder, '--as', 'alice', '--json'])
  const saved = await box.run(['get', JSON.parse(sent.stdout).message_id, '-o', 'saved', '--as', 'bob'])
  t.equal(saved.code, 0, saved.stderr)
  t.same(readdirSync(join(box.dir, 'saved')).sort(), ['report.pdf', 'samples.zip'])
  await daemon.stop()

  const scripts = scriptsIn(reports)
  const loaded = Object.keys({ ...dependencies, ...optionalDependencies }).filter((name) =>
    scripts.some((url) => url.includes(`/node_modules/${name}/`)),
  )
  t.ok(loaded.includes('better-sqlite3') && loaded.includes('p-limit'), 'both kinds of module are seen')
  t.same(
    loaded.filter((name) => !DAEMON_MAY_LOAD.includes(name)),
    [],
  )
  t.same(
    scripts.filter((url) => url.startsWith(new URL('dist/views/', ROOT).href)),
    [],
  )
})
