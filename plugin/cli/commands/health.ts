import type { Command } from 'commander'
import { toXmsgError } from '../../wire/errors.js'
import type { Health } from '../../wire/types.js'
import { formatTime, report, table } from '../caller.js'
import { callAsOwner } from '../owner.js'
import { oneLine } from '../terminal.js'
import { formatSize } from '../values.js'

function describe(health: Health): string {
  const { limits, use, disk, refusals, sweeps } = health
  const refused = Object.entries(refusals).map(([code, count]) => `${count} ${code}`)
  const rows = [
    ['daemon', `${health.version}, as node ${health.node}, since ${formatTime(health.started_at)}`],
    ['messages', `${use.messages}, of which ${use.queued_messages} queued and ${use.held_messages} held`],
    ['texts', `${formatSize(use.text_bytes!)}; one sender may have ${formatSize(limits.max_text_bytes!)}`],
    ...(use.store_bytes === undefined
      ? []
      : [
          [
            'files',
            `${formatSize(use.store_bytes)} of ${formatSize(limits.max_store_bytes!)}; ${use.arriving_files} arriving`,
          ],
        ]),
    [
      'disk',
      `${formatSize(disk.database_bytes)} in ${health.files.database}; ${formatSize(disk.free_bytes)} free`,
    ],
    ['sessions', `${use.live_sessions} live`],
    ['refusals', refused.join(', ') || 'none'],
    ['sweeps', `${sweeps.done} done, ${sweeps.failed} failed; the last: ${formatTime(sweeps.last_at)}`],
    ...health.peers.map(({ name, state, held }) => ['peer', `${name}: ${state}, ${held} held`]),
    ...health.stuck.map(({ address, label, queued, since }) => [
      'stuck',
      `${queued} queued for ${label ?? address} since ${formatTime(since)}`,
    ]),
  ]
  const verdict = [...health.notes, ...(health.ok ? ['Healthy.'] : health.problems)]
  return [table(rows.map((row) => row.map(oneLine))), '', ...verdict.map(oneLine)].join('\n')
}

async function run(options: { json?: boolean }): Promise<void> {
  const health = await callAsOwner<Health>('health').catch(async (error: unknown) => {
    // A monitor that reads JSON gets it for a daemon that is down, too.
    if (options.json) await report(options, { ok: false, problems: [toXmsgError(error).detail] }, '')
    throw error
  })
  await report(options, health, describe(health))
  if (!health.ok) process.exitCode = 1
}

export function define(program: Command): void {
  program
    .command('health')
    .description('ask the daemon, as its owner, how it is; exit 1 with what to do if anything is wrong')
    .option('--json', 'print one JSON value')
    .action(run)
}
