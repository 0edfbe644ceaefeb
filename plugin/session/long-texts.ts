// Files that hold long messages whole. They lie apart from the session's own, and never fill it: the oldest make room.
import { join } from 'node:path'
import { ifMissing, systemCode } from '../utilities/thrown.js'
import { bufferBytes } from '../views/bytes.js'
import { XmsgError } from '../wire/errors.js'
import { SessionFolder } from './folder.js'
import { parseNaming } from './naming.js'
import type { FileRecord, SessionLimits } from './types.js'

export function longTextsIn(session: SessionFolder): SessionFolder {
  return new SessionFolder(join(session.path, '.texts'), Infinity)
}

export class LongTexts {
  readonly folder: SessionFolder

  constructor(
    session: SessionFolder,
    private readonly limits: SessionLimits,
  ) {
    this.folder = longTextsIn(session)
  }

  async keep({ name, text }: { name: string; text: string }): Promise<FileRecord> {
    const { maxMessageTexts, maxMessageTextBytes } = this.limits
    const bytes = Buffer.from(text)
    if (bytes.length > maxMessageTextBytes || maxMessageTexts < 1) {
      throw new XmsgError(
        'storage_full',
        'the text is past maxMessageTexts or maxMessageTextBytes, even alone',
      )
    }
    const naming = parseNaming(name, 'text/plain')
    const kept = await this.folder.withCopy(bufferBytes(bytes).chunks(), (file) =>
      this.folder.put(file, naming, { asNewest: true }),
    )
    let total = 0
    for (const [index, { id, size }] of (await this.folder.list()).reverse().entries()) {
      if ((total += size) <= maxMessageTextBytes && index < maxMessageTexts) continue
      await this.folder.remove(id).catch((error: unknown) => {
        // Another process has removed it meanwhile.
        if (systemCode(error) !== 'not_found') ifMissing(error)
      })
    }
    return kept
  }
}
