// The results as Markdown. A line has its `work`, `samples` by contender, the `table` that it goes in, and a target
// for the first contender: `times` (the least ratio to each one named), `atMost` or `atMostTimes`.
import { execFileSync } from 'node:child_process'
import { availableParallelism, cpus, loadavg, release, tmpdir, totalmem } from 'node:os'
import { GIB, median } from './measure.js'

function table(head, rows) {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')
}

function figure(value) {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 })
}

export function describeMachine() {
  const type = execFileSync('df', ['--output=fstype', tmpdir()], { encoding: 'utf8' }).split('\n')[1]
  return (
    `${availableParallelism()} cores (${cpus()[0].model}), ${figure(totalmem() / GIB)} GiB, ${type}, ` +
    `Linux ${release()}, Node ${process.versions.node}; load ${loadavg()[0].toFixed(1)} at the start. ` +
    "Figures are medians. In brackets is the first column's figure divided by that one."
  )
}

export function describeSystems(systems) {
  const rows = systems.map(({ name, about, hashes, syncs }) => [name, about(), hashes, syncs])
  return table(['System', 'What runs', 'Hashes', 'Syncs before it answers'], rows)
}

/** The target in words, and whether it is met: undefined when a contender that it names did not run. */
function judge({ times, atMost, atMostTimes }, medians) {
  const [own, ...others] = Object.values(medians)
  if (atMost) return { needed: `at most ${atMost}`, met: own <= atMost }
  if (atMostTimes) return { needed: `at most ${atMostTimes} ×`, met: own <= atMostTimes * others[0] }
  const bars = Object.entries(times).flatMap(([name, ratio]) =>
    (name === 'every peer' ? others : [medians[name]]).map((value) => ratio * value),
  )
  return {
    needed: Object.entries(times)
      .map(([name, ratio]) => `${ratio} × ${name}`)
      .join(', '),
    met: others.length > 0 ? bars.every((bar) => own >= bar) : undefined,
  }
}

function comparison(lines) {
  const names = [...new Set(lines.flatMap(({ samples }) => Object.keys(samples)))]
  const rows = lines.map((line) => {
    const medians = Object.fromEntries(Object.entries(line.samples).map(([name, all]) => [name, median(all)]))
    const cells = names.map((name, column) => {
      if (!(name in medians)) return '–'
      const ratio = column > 0 && !line.atMost ? ` (${(medians[names[0]] / medians[name]).toFixed(2)} ×)` : ''
      return figure(medians[name]) + ratio
    })
    const { needed, met } = judge(line, medians)
    const verdict = { true: 'yes', false: '**no**' }[met] ?? '–'
    return [line.work, ...cells, line.samples[names[0]].length, needed, verdict]
  })
  return table(['Work', ...names, 'Rounds', 'Needed', 'Met'], rows)
}

function limits(lines) {
  const rows = lines.map(({ work, samples }) => [work, figure(median(Object.values(samples)[0]))])
  return table(['Limit of this machine', 'Median'], rows)
}

export function describeResults(lines) {
  return [...new Set(lines.map((line) => line.table))].map((name) => {
    const own = lines.filter((line) => line.table === name)
    return name === 'limits' ? limits(own) : comparison(own)
  })
}
