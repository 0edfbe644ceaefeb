import { Readable } from 'node:stream'
import { refOf } from '../../attachments/store/stored-file.js'
import { XmsgError } from '../../wire/errors.js'
import type { Ref } from '../../wire/types.js'
import { warn } from '../caller.js'
import {
  type Downloader,
  namedFiles,
  reportUnsaved,
  saveFiles,
  type SaveOptions,
  STDOUT,
  writeToStdout,
} from '../save.js'
import { absenceOf, StoredMessages } from './messages.js'

export function getFiles(
  path: string,
  messageId: string,
  index: number | undefined,
  options: SaveOptions,
): Promise<void> {
  return StoredMessages.with(path, async (messages) => {
    const wanted = messages.filesOf(messageId, index)
    const refs: Ref[] = []
    for (const file of messages.filesOf(messageId)) if (!absenceOf(file)) refs[file.index] = refOf(file)
    for (const file of wanted) {
      const absence = absenceOf(file)
      if (!absence) continue
      // As in `get`, a file that was revoked is no failure while there are others to save.
      const unsaved = `file ${file.index} of ${messageId} (${file.name})`
      if (wanted.length === 1)
        throw new XmsgError(absence.code, `${unsaved} can't be saved: ${absence.detail}`)
      if (absence.code === 'gone' && refs.length > 0) warn(`${unsaved} was not saved: ${absence.detail}`)
      else reportUnsaved({ messageId, index: file.index, attachment: file }, absence)
    }
    const store: Downloader = {
      download: (file) =>
        Promise.resolve({
          body: Readable.from(messages.bytesOf(refs[file.index]!).chunks(), { objectMode: false }),
        }),
    }
    if (options.output === STDOUT) return writeToStdout(store, messageId, index!)
    const files = namedFiles(messageId, refs).filter((file) => index === undefined || file.index === index)
    await saveFiles(store, files, { ...options, byIndex: index !== undefined })
  })
}
