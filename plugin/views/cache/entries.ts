// An entry of the cache is a file of data, and a file of JSON that describes it. An archive may need thousands, and
// each call here is so short that the thread pool would take ten times as long.
import { randomUUID } from 'node:crypto'
import { readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { uptime } from 'node:os'
import type { Convert, Kept } from '../tree.js'

/** JSON of this size, such as the list of a large archive, stays parsed for the next call. */
const LARGE_JSON_BYTES = 64 * 1024
const MAX_PARSED = 4

/** Nothing here is synced, so what was written before the machine last started may be torn. */
const BOOT_MS = Date.now() - uptime() * 1000

const parsed = new Map<string, unknown>()

/** Undefined if it is absent or damaged. */
export function readJson<Value>(entry: string): Value | undefined {
  const path = `${entry}.json`
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats || stats.mtimeMs < BOOT_MS) return undefined
  const key = `${path} ${stats.ino} ${stats.mtimeMs}`
  try {
    const value = parsed.get(key) ?? (JSON.parse(readFileSync(path, 'utf8')) as unknown)
    if (stats.size >= LARGE_JSON_BYTES) parsed.set(key, value)
    if (parsed.size > MAX_PARSED) parsed.delete(parsed.keys().next().value!)
    return value as Value
  } catch {
    return undefined
  }
}

export function writeJson(entry: string, value: unknown): void {
  const temporary = `${entry}.${randomUUID()}.part`
  try {
    writeFileSync(temporary, JSON.stringify(value), { mode: 0o600 })
    renameSync(temporary, `${entry}.json`)
  } catch (error) {
    rmSync(temporary, { force: true })
    throw error
  }
}

export function findEntry<Details>(entry: string): Kept<Details> | undefined {
  const path = `${entry}.data`
  const described = readJson<Omit<Kept<Details>, 'path'>>(entry)
  const isWhole = described && described.size === statSync(path, { throwIfNoEntry: false })?.size
  return isWhole ? { ...described, path } : undefined
}

export async function makeEntry<Details>(
  entry: string,
  convert: Convert<Details>,
  signal: AbortSignal,
): Promise<Kept<Details>> {
  const [temporary, path] = [`${entry}.${randomUUID()}.part`, `${entry}.data`]
  try {
    writeFileSync(temporary, '', { mode: 0o600 })
    const details = await convert(temporary, signal)
    const { size } = statSync(temporary)
    renameSync(temporary, path)
    writeJson(entry, { size, details })
    return { path, size, details }
  } catch (error) {
    rmSync(temporary, { force: true })
    throw error
  }
}
