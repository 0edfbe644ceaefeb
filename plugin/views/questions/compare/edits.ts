// Finds the fewest edits between two lists of hashes. For long lists it can take seconds, and then runs in a helper process.
import diffSequences from 'diff-sequences'
import { Unreadable } from '../../tree.js'
import { counterOf } from './hashes.js'

/** The work grows with the square of the number of lines that moved. This much takes a few seconds. */
const MAX_STEPS = 400_000_000

/** Four numbers for each edit: where it starts and ends in the older, then in the newer. Lines count from 0. */
export type Edits = Uint32Array

/** The places of the hashes that the other list has too. The rest are edits for certain, and would only slow the search. */
function placesOfShared(hashes: Float64Array, others: Float64Array): Uint32Array {
  const countOf = counterOf(others)
  const places = new Uint32Array(hashes.length)
  let count = 0
  for (let at = 0; at < hashes.length; at++) if (countOf(hashes[at]!) > 0) places[count++] = at
  return places.subarray(0, count)
}

export function editsOf(older: Float64Array, newer: Float64Array, maxSteps = MAX_STEPS): Edits {
  const [oldPlaces, newPlaces] = [placesOfShared(older, newer), placesOfShared(newer, older)]
  const edits: number[] = []
  let [oldNext, newNext, steps] = [0, 0, 0]
  function keep(oldAt: number, newAt: number): void {
    if (oldAt > oldNext || newAt > newNext) edits.push(oldNext, oldAt, newNext, newAt)
    oldNext = oldAt + 1
    newNext = newAt + 1
  }
  diffSequences.default(
    oldPlaces.length,
    newPlaces.length,
    (oldAt, newAt) => {
      if (++steps > maxSteps)
        throw new Unreadable('Too many lines moved for a diff. With loose: true, order does not count.')
      return older[oldPlaces[oldAt]!] === newer[newPlaces[newAt]!]
    },
    (count, oldAt, newAt) => {
      for (let step = 0; step < count; step++) keep(oldPlaces[oldAt + step]!, newPlaces[newAt + step]!)
    },
  )
  keep(older.length, newer.length)
  return Uint32Array.from(edits)
}
