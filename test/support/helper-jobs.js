// Jobs for a helper process that behave as parsers do at their worst.
import { writeFileSync } from 'node:fs'
import { Unreadable } from '../../dist/views/tree.js'
import { XmsgError } from '../../dist/wire/errors.js'

export const echo = (value) => value
export const pid = () => process.pid
export const variable = (name) => process.env[name]

export function fail(kind) {
  if (kind === 'unreadable') throw new Unreadable('It is locked.')
  if (kind === 'refusal') throw new XmsgError('bad_request', 'no such page')
  if (kind === 'disk') writeFileSync('/dev/full', 'text')
  if (kind === 'trap') throw new WebAssembly.RuntimeError('unreachable')
  throw new TypeError('no table of contents\nat line 2')
}

export const die = (signal) => new Promise(() => process.kill(process.pid, signal))
export const quit = () => process.exit(3)

export function spin(pidFile) {
  writeFileSync(pidFile, String(process.pid))
  for (;;);
}

/** The memory is never touched, so it costs the test nothing. */
export const allocate = (bytes) => new ArrayBuffer(bytes).byteLength

export function growWasm(pages) {
  const memory = new WebAssembly.Memory({ initial: 1 })
  memory.grow(pages)
  return memory.buffer.byteLength
}

const held = []
export function hold(bytes) {
  held.push(Buffer.alloc(bytes, 1))
  return process.pid
}

const steps = []
export async function step(name) {
  steps.push(`${name} begins`)
  await new Promise((resolve) => setTimeout(resolve, 10))
  steps.push(`${name} ends`)
  return steps
}
