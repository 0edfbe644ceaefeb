import { readdirSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { mismatch } from '../wire/validate.js'
import type { ConformanceActorKind, ConformanceCase, ConformanceTopic } from './types.js'

const FOLDER = new URL('../../fixtures/conformance/', import.meta.url)

export interface Case extends ConformanceCase {
  /** `PROFILE TOPIC: NAME`, as the report shows it. */
  title: string
}

/** The kind of each actor, for one run of a case. */
export type Cast = Record<string, ConformanceActorKind>

function readTopic(file: string): Case[] {
  try {
    const topic: unknown = JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8'))
    const fault = mismatch('ConformanceTopic', topic)
    if (fault) throw new Error(fault)
    return (topic as ConformanceTopic).cases.map((given) => ({
      ...given,
      title: `${given.profile} ${basename(file, '.json')}: ${given.name}`,
    }))
  } catch (cause) {
    throw new Error(`fixtures/conformance/${file}: ${(cause as Error).message}`, { cause })
  }
}

export function loadCases(): Case[] {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith('.json'))
    .sort()
    .flatMap(readTopic)
}

/** A cast for each position in the longest list of kinds. Shorter lists start over. */
export function castsOf({ actors }: Case): Cast[] {
  const lists = Object.entries(actors).map(([name, kinds]) => ({ name, kinds: [kinds].flat() }))
  const length = Math.max(1, ...lists.map(({ kinds }) => kinds.length))
  return Array.from({ length }, (_, position) =>
    Object.fromEntries(lists.map(({ name, kinds }) => [name, kinds[position % kinds.length]!])),
  )
}

export function hasStep({ steps }: Case, ...actions: string[]): boolean {
  return steps.some((step) => actions.includes(step.do))
}
