// The formats of documents. Their parsers are loaded in a helper process, and only there.
import { type Format, type Outline, Unreadable } from '../format.js'
import { Helper } from '../helper/index.js'

const helper = new Helper()

interface Converter {
  convert(path: string, textPath: string): Promise<Outline>
}

function convertedBy(module: string): NonNullable<Format['convert']> {
  const call = helper.callerOf<Converter>(new URL(module, import.meta.url))
  return (file, textPath) => file.onDisk((path) => call('convert', path, textPath))
}

/** Recognises an Office file by its main part. */
function zipWith(...mainParts: string[]): Format['recognises'] {
  return (_head, paths) => paths.has('[Content_Types].xml') && mainParts.some((part) => paths.has(part))
}

const drawing = helper.callerOf<typeof import('./pdf-picture.js')>(
  new URL('./pdf-picture.js', import.meta.url),
)

const pdf: Format = {
  name: 'pdf',
  unit: 'page',
  recognises: (head) => /^(\xef\xbb\xbf)?\s*%PDF-\d\.\d *[\r\n%]/.test(head.toString('latin1', 0, 1024)),
  convert: convertedBy('./pdf.js'),
  picture: (file, request) => file.onDisk((path) => drawing('drawPage', path, request)),
}

const OLE_SIGNATURE = Buffer.from('d0cf11e0a1b11ae1', 'hex')
const ENCRYPTED_STREAM = Buffer.from('EncryptedPackage', 'utf16le')

/** Office keeps its older formats in an OLE container, and also a docx, pptx or xlsx that has a password. */
const ole: Format = {
  name: 'ole',
  recognises: (head) => head.subarray(0, 8).equals(OLE_SIGNATURE),
  async convert(file) {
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

export const DOCUMENT_FORMATS: Format[] = [
  pdf,
  // Word for the web names its main part document2.xml.
  {
    name: 'docx',
    recognises: zipWith('word/document.xml', 'word/document2.xml'),
    convert: convertedBy('./docx.js'),
  },
  {
    name: 'pptx',
    unit: 'page',
    recognises: zipWith('ppt/presentation.xml'),
    convert: convertedBy('./pptx.js'),
  },
  { name: 'xlsx', unit: 'sheet', recognises: zipWith('xl/workbook.xml'), convert: convertedBy('./xlsx.js') },
  ole,
]
