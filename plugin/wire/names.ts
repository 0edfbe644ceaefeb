import { extname } from 'node:path'
import { cutToBytes } from '../utilities/utf8.js'
import { XmsgError } from './errors.js'

const MAX_NAME_BYTES = 128
const MAX_EXTENSION_BYTES = 32
/** Of a longer name only so much of each end is looked at: NFC takes quadratic time on a long run of accents. */
const MAX_END_UNITS = 1024

/** What could end a quoted value or a line of an envelope, or reorder the text around it. */
const UNSAFE = /["<>\p{Cc}\p{Cs}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu

/** Makes a name or a label safe to write into an envelope. */
export function stripUnsafe(text: string): string {
  return text.replace(UNSAFE, '')
}

function tidy(text: string): string {
  const safe = stripUnsafe(text).replace(/ {2,}/g, ' ').trim()
  const ends =
    safe.length > 2 * MAX_END_UNITS ? safe.slice(0, MAX_END_UNITS) + safe.slice(-MAX_END_UNITS) : safe
  // The cut may have split a pair of surrogates.
  return stripUnsafe(ends).normalize('NFC').replace(/ {2,}/g, ' ')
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
