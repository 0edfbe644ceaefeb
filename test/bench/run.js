// Measures the store beside its peers, and prints Markdown. Progress and every sample go to stderr.
// Needs `npm run build`, nats-server on PATH, and 8 GiB free in the temporary folder, which should be on a disk.
import { Command } from 'commander'
import { count } from '../../dist/cli/values.js'
import { describeMachine, describeResults, describeSystems } from './report.js'
import { healthRows } from './rows/health.js'
import { limitsRow } from './rows/limits.js'
import { memoryRows } from './rows/memory.js'
import { pagingRow } from './rows/paging.js'
import { scaleRow } from './rows/scale.js'
import { transferRows } from './rows/transfers.js'
import { SYSTEMS } from './systems.js'

/** A row has a `name`, its default `rounds`, and `run({rounds, systems})`, which gives lines for the report. */
const ROWS = [limitsRow, ...transferRows, pagingRow, ...healthRows, ...memoryRows, scaleRow]

const program = new Command('npm run bench --')
  .option('--only <pattern>', `the rows whose name matches: ${ROWS.map(({ name }) => name).join(', ')}`)
  .option('--rounds <n>', "in place of each row's own number", count(1))
  .option('--no-peers', 'measure ours alone, as for profiling')
  .parse()
const { only = '', rounds, peers } = program.opts()
const rows = ROWS.filter(({ name }) => new RegExp(only, 'i').test(name))
if (rows.length === 0) program.error(`error: no row matches ${only}; --help lists them`)
const systems = peers ? SYSTEMS : SYSTEMS.slice(0, 1)

const heading = [describeMachine(), describeSystems(systems)]
const lines = []
for (const row of rows) {
  console.error(`${row.name}, from ${process.uptime().toFixed(0)} s:`)
  const measured = await row.run({ rounds: rounds ?? row.rounds, systems })
  for (const { work, samples } of measured) {
    for (const [name, values] of Object.entries(samples))
      console.error(`  ${work}, ${name}: ${values.map((value) => value.toFixed(2)).join(' ')}`)
  }
  lines.push(...measured)
}
console.log([...heading, ...describeResults(lines)].join('\n\n'))
