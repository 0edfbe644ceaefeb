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
    "A figure is the median of a run's rounds; of several runs, the range of those. In brackets is the first column's figure divided by that one."
  )
}

export function describeSystems(systems) {
  const rows = systems.map(({ name, about, hashes, syncs }) => [name, about(), hashes, syncs])
  return table(['System', 'What runs', 'Hashes', 'Syncs before it answers'], rows)
}

function mediansOf({ samples }) {
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, median(all)]))
}

/** The target in words, if the line misses it. A contender that did not run sets none. */
function missed(line) {
  const { times = {}, atMost, atMostTimes } = line
  const medians = mediansOf(line)
  const [own, other] = Object.values(medians)
  if (atMost) return own > atMost && `at most ${atMost}`
  if (atMostTimes) return own > atMostTimes * other && `at most ${atMostTimes} ×`
  return Object.entries(times)
    .filter(([name, ratio]) => own < ratio * medians[name])
    .map(([name, ratio]) => `${ratio} × ${name}`)
    .join(', ')
}

export function missedTargets(lines) {
  return lines.filter(missed).map((line) => `${line.work} (needs ${missed(line)})`)
}

function range(values, format) {
  return [...new Set([Math.min(...values), Math.max(...values)].map(format))].join('–')
}

function groupBy(lines, field) {
  const keys = new Set(lines.map((line) => line[field]))
  return [...keys].map((key) => lines.filter((line) => line[field] === key))
}

function comparison(lines) {
  const names = [...new Set(lines.flatMap(({ samples }) => Object.keys(samples)))]
  const rows = groupBy(lines, 'work').map((runs) => {
    const [{ work, atMost }] = runs
    const medians = runs.map(mediansOf)
    const [own] = Object.keys(medians[0])
    const cells = names.map((name) => {
      if (!(name in medians[0])) return '–'
      const figures = range(
        medians.map((run) => run[name]),
        figure,
      )
      if (name === own || atMost) return figures
      return `${figures} (${range(
        medians.map((run) => run[own] / run[name]),
        (ratio) => ratio.toFixed(2),
      )} ×)`
    })
    return [work, ...cells]
  })
  return table(['Work', ...names], rows)
}

function limits(lines) {
  const rows = groupBy(lines, 'work').map((runs) => {
    return [
      runs[0].work,
      range(
        runs.map((run) => Object.values(mediansOf(run))[0]),
        figure,
      ),
    ]
  })
  return table(['Limit of this machine', 'Figure'], rows)
}

export function describeResults(lines) {
  return groupBy(lines, 'table').map((own) => (own[0].table === 'limits' ? limits(own) : comparison(own)))
}
