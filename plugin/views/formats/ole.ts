import { type Format, Unreadable } from '../tree.js'

const SIGNATURE = Buffer.from('d0cf11e0a1b11ae1', 'hex')
const ENCRYPTED_STREAM = Buffer.from('EncryptedPackage', 'utf16le')

/** Office keeps its older formats in an OLE container, and also a docx, pptx or xlsx that has a password. */
export const ole: Format = {
  name: 'ole',
  recognises: (head) => head.subarray(0, 8).equals(SIGNATURE),
  async open(file) {
    // The container lists its streams in 128-byte entries, each of which begins with a name.
    const step = 1024 ** 2
    for (let offset = 0; offset < file.size; offset += step) {
      if ((await file.slice(offset, step)).includes(ENCRYPTED_STREAM)) {
        throw new Unreadable('It is an Office document that needs a password. Ask for a copy without one.')
      }
    }
    throw new Unreadable(
      "It is an OLE file, most likely in an older Office format such as .doc or .xls, which can't be read here. " +
        'Ask for it as docx, xlsx, pptx or PDF.',
    )
  },
}
