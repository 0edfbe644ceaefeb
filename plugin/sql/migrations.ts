import { readdirSync, readFileSync } from 'node:fs'
import type { Migrations } from '../contract.js'

/** The scripts in schema/migrations/PREFIX/, in the order of their names. */
export function loadMigrations(prefix: string): Migrations {
  const folder = new URL(`../../schema/migrations/${prefix}/`, import.meta.url)
  const names = readdirSync(folder).sort()
  return { prefix, scripts: names.map((name) => readFileSync(new URL(name, folder), 'utf8')) }
}
