import { statSync } from 'node:fs'
import { audit, countWithoutBytes, isCorruption } from '../../attachments/store/audit.js'
import { BYTES_TABLE, type Damage, Rehasher } from '../../attachments/store/rehash.js'
import { openReadOnly } from '../../host/database/read-only.js'
import { checkTables, checkWholeFile } from '../../host/database/structure.js'
import { messageOf } from '../../utilities/thrown.js'
import { formatSize } from '../values.js'
import { knownSchemas, withCurrentSchema } from './database.js'

/** Up to this size the check of every page, which is one snapshot, takes about a second. */
const WHOLE_FILE_BYTES = 2 ** 30

interface Verdict {
  ok: boolean
  /** How much was rehashed. */
  files: number
  bytes: number
  /** Files that were revoked, or are still arriving from another node. Only their records can be checked. */
  revoked: number
  arriving: number
  damaged: Damage[]
  /** What is wrong with the database, as against one file. */
  problems: string[]
}

/** Of the file itself, even where the rest is read from a copy. */
function checkStructure(path: string, everyPage: boolean | undefined): string[] {
  const { db } = openReadOnly(path, knownSchemas())
  try {
    const whole = everyPage ?? statSync(path).size <= WHOLE_FILE_BYTES
    return whole ? checkWholeFile(db) : checkTables(db, BYTES_TABLE)
  } finally {
    db.close()
  }
}

export function verify(path: string, everyPage: boolean | undefined): Verdict {
  const verdict: Verdict = {
    ok: false,
    files: 0,
    bytes: 0,
    revoked: 0,
    arriving: 0,
    damaged: [],
    problems: [],
  }
  let problems: string[] = []
  try {
    problems = checkStructure(path, everyPage)
    withCurrentSchema(path, (db) => {
      problems.push(...audit(db))
      Object.assign(verdict, countWithoutBytes(db))
      for (const { size, damage } of new Rehasher(db).files()) {
        verdict.files += 1
        verdict.bytes += size
        if (damage) verdict.damaged.push(damage)
      }
    })
  } catch (error) {
    if (!isCorruption(error)) throw error
    problems.push(`not every file could be checked: ${messageOf(error)}`)
  }
  return { ...verdict, problems: [...new Set(problems)], ok: problems.length + verdict.damaged.length === 0 }
}

function describeDamage({ sha256, size, cause, messages, staged }: Damage): string[] {
  return [
    `damaged: ${sha256} (${formatSize(size)}): ${cause}`,
    ...messages.map(({ message_id, index, name }) => `  message ${message_id}, file ${index}: ${name}`),
    ...staged.map(({ principal, name }) => `  staged by ${principal}: ${name}`),
  ]
}

export function describeVerdict({ files, bytes, revoked, arriving, damaged, problems }: Verdict): string {
  const lines = [
    ...damaged.flatMap(describeDamage),
    ...problems,
    ...(revoked + arriving > 0
      ? [`Files with no bytes to check: ${revoked} revoked, ${arriving} still arriving.`]
      : []),
    `Files checked: ${files} (${formatSize(bytes)}). Damaged: ${damaged.length || 'none'}.`,
  ]
  if (problems.length > 0) lines.push('The database itself is damaged: restore it from a backup.')
  else if (damaged.length > 0)
    lines.push('Uploading the same bytes again repairs a file, in all its messages.')
  return lines.join('\n')
}
