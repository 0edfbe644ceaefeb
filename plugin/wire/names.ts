import { extname } from 'node:path'
import { XmsgError } from './errors.js'
import { cutToBytes } from './utf8.js'

const MAX_NAME_BYTES = 128
const MAX_EXTENSION_BYTES = 32

/** What could end a quoted value or a line of an envelope, or reorder the text around it. */
const UNSAFE = /["<>\p{Cc}\p{Cs}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu

/** Makes a name or a label safe to write into an envelope. */
export function stripUnsafe(text: string): string {
  return text.replace(UNSAFE, '')
}

function tidy(text: string): string {
  return stripUnsafe(text).normalize('NFC').replace(/ {2,}/g, ' ').trim()
}

function shorten(name: string): string {
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name
  const extension = Buffer.byteLength(extname(name)) <= MAX_EXTENSION_BYTES ? extname(name) : ''
  const stem = name.slice(0, name.length - extension.length)
  return tidy(cutToBytes(stem, MAX_NAME_BYTES - Buffer.byteLength(extension)) + extension)
}

/** A file's name as Refs carry it: one safe path component, in NFC, of at most 128 bytes. */
export function normaliseName(given: string): string {
  const name = shorten(tidy(given.slice(Math.max(given.lastIndexOf('/'), given.lastIndexOf('\\')) + 1)))
  if (name === '' || name === '.' || name === '..') {
    throw new XmsgError(
      'bad_request',
      `name ${JSON.stringify(given.slice(0, 200))} holds no usable file name`,
    )
  }
  return name
}
