import { XmsgError } from './errors.js'

function faultIn(text: string): string | undefined {
  if (text.startsWith('data:')) return 'it is a data: URL; send only what follows the comma'
  const stray = /[^\w+/=-]/u.exec(text)
  if (stray) return `it holds the character ${JSON.stringify(stray[0])}`
  const digits = text.includes('=') ? text.indexOf('=') : text.length
  if (/[^=]/.test(text.slice(digits))) return 'it goes on after its padding, as when two encodings are joined'
  if (digits % 4 === 1) return 'its length is impossible; it may have been cut off'
  if (digits < text.length && text.length !== Math.ceil(digits / 4) * 4)
    return 'its padding has the wrong length'
  return undefined
}

/** Decodes either alphabet, padded or not, across line breaks. Node alone would skip what it can't read. */
export function decodeBase64(data: string): Buffer {
  const text = data.replace(/[\r\n]/g, '')
  const fault = faultIn(text)
  if (fault) throw new XmsgError('bad_request', `data is not base64: ${fault}`)
  return Buffer.from(text, 'base64')
}
