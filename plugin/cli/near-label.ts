// A mistyped --as registers a new address, which is a party to nothing.
import { distance } from 'fastest-levenshtein'
import { identityKeys } from '../client/identity/identity-file.js'
import { SessionLabels, sessionOfKey } from '../client/identity/session-labels.js'
import { defaultStateDir } from '../platform/locations.js'

const MAX_NAMED = 3

/** The saved labels that `label` may be a slip for, the nearest first. */
export async function labelsNear(label: string, stateDir = defaultStateDir()): Promise<string[]> {
  const sessions = new SessionLabels(stateDir)
  const near: { saved: string; edits: number }[] = []
  for (const key of await identityKeys(stateDir, () => undefined)) {
    const session = sessionOfKey(key)
    const saved = session === undefined ? key : await sessions.read(session, 'own')
    if (saved === undefined || saved === label) continue
    const edits = distance(label.toLowerCase(), saved.toLowerCase())
    // Two letters that have changed places count as two edits.
    if (edits <= Math.min(2, label.length - 1) || saved.startsWith(`${label}-`)) near.push({ saved, edits })
  }
  return near
    .sort((a, b) => a.edits - b.edits)
    .slice(0, MAX_NAMED)
    .map(({ saved }) => saved)
}
