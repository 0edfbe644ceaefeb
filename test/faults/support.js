// LONG_TESTS=1 makes the random tests long, and TEST_SEED=N gives them other choices.
import { seededBytes } from '../support/store.js'

export const LONG = process.env.LONG_TESTS === '1'
export const SEED = Number(process.env.TEST_SEED ?? 1)

/** Gives a function that draws whole numbers below its argument, the same ones for the same name and seed. */
export function draws(name) {
  let count = 0
  return (bound) => seededBytes(`${SEED} ${name} ${count++}`, 4).readUInt32LE() % bound
}

/** The environment of a daemon whose clock is `hours` ahead, and gains another at each SIGUSR2. */
export function clockAhead(hours) {
  return { NODE_OPTIONS: `--import=${new URL('clock.js', import.meta.url)}`, HOURS_AHEAD: `${hours}` }
}
