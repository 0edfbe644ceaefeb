// Measures the store beside its peers, and prints Markdown. Progress and every sample go to stderr.
// Needs `npm run build`, nats-server, rg and pdftotext on PATH, and 8 GiB free in the temporary folder, which should be on a disk.
import { readdirSync } from 'node:fs'
import { Command } from 'commander'
import { count } from '../../dist/cli/values.js'
import { describeMachine, describeResults, describeSystems, missedTargets } from './report.js'
import { SYSTEMS } from './systems.js'

const FOLDER = new URL('rows/', import.meta.url)

/**
 * Each file in rows/ exports `rows`. A row has a `name`, its default `rounds`, and `run({rounds, systems})`, which
 * gives lines for the report.
 */
const ROWS = []
for (const file of readdirSync(FOLDER).sort())
  ROWS.push(...((await import(new URL(file, FOLDER))).rows ?? []))

const program = new Command('npm run bench --')
  .option('--only <pattern>', `the rows whose name matches: ${ROWS.map(({ name }) => name).join(', ')}`)
  .option('--rounds <n>', "in place of each row's own number", count(1))
  .option('--runs <n>', 'run every row so many times, and give the range', count(1), 1)
  .option('--no-peers', 'measure ours alone, as for profiling')
  .parse()
const { only = '', rounds, runs, peers } = program.opts()
const rows = ROWS.filter(({ name }) => new RegExp(only, 'i').test(name))
if (rows.length === 0) program.error(`error: no row matches ${only}; --help lists them`)
const systems = peers ? SYSTEMS : SYSTEMS.slice(0, 1)

const heading = [describeMachine(), describeSystems(systems)]
const lines = []
for (const row of Array(runs).fill(rows).flat()) {
  console.error(`${row.name}, from ${process.uptime().toFixed(0)} s:`)
  const measured = await row.run({ rounds: rounds ?? row.rounds, systems })
  for (const { work, samples } of measured) {
    for (const [name, values] of Object.entries(samples))
      console.error(`  ${work}, ${name}: ${values.map((value) => value.toFixed(2)).join(' ')}`)
  }
  lines.push(...measured)
}
console.log([...heading, ...describeResults(lines)].join('\n\n'))
for (const miss of missedTargets(lines)) console.error(`Missed: ${miss}`)
