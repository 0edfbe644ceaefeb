// Sends on what the agent can read: a session's file, a message's files, or one member of an archive.
import { basename } from 'node:path'
import { checkText } from '../argument-checks.js'
import { type OutgoingFile, scannedFile } from './file.js'
import type { Locator, ReadableFiles } from './readable-files.js'
import { looksSecret } from './secret-files.js'

async function openWhole(file: Locator, readable: ReadableFiles): Promise<OutgoingFile> {
  const source = await readable.source(file)
  const { id, name, size, mediaType } = source.record
  return {
    ...scannedFile(name, () => source.chunks(), size),
    mediaType,
    sha256: source.received ? id : undefined,
  }
}

function openMember(file: Locator, member: string, readable: ReadableFiles): Promise<OutgoingFile> {
  return new Promise((resolve, reject) => {
    const lent: Promise<void> = readable.withMember(
      file,
      member,
      (inner) =>
        new Promise<void>((giveBack) => {
          const close = (): Promise<void> => (giveBack(), lent)
          const opened = scannedFile(basename(inner.name), () => inner.chunks(), inner.size)
          // Its folder may tell, as in .aws/credentials.
          opened.secrets.isWholeFile ||= looksSecret(member)
          resolve({ ...opened, close })
        }),
    )
    lent.catch(reject)
  })
}

async function openAll(messageId: string, readable: ReadableFiles): Promise<OutgoingFile[]> {
  const files: OutgoingFile[] = []
  const revoked: number[] = []
  for await (const { index, isRevoked } of readable.filesOf(messageId)) {
    if (isRevoked) revoked.push(index)
    else files.push(await openWhole({ messageId, index }, readable))
  }
  // The daemon's refusal says why there is none.
  const [first = await openWhole({ messageId, index: 0 }, readable), ...others] = files
  if (revoked.length > 0)
    first.warning = `Of message ${messageId}, what was revoked did not go: file ${revoked.join(', ')}.`
  return [first, ...others]
}

export type Forwarded = { member?: string } & ({ id: string } | { messageId: string; index?: number })

export async function openForwarded(entry: Forwarded, readable: ReadableFiles): Promise<OutgoingFile[]> {
  const file =
    'id' in entry ? entry.id : { messageId: checkText('messageId', entry.messageId), index: entry.index }
  if (entry.member !== undefined) return [await openMember(file, entry.member, readable)]
  if (typeof file === 'object' && file.index === undefined) return openAll(file.messageId, readable)
  return [await openWhole(file, readable)]
}
