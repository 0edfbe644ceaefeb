// A job for the helper process: a mail as its headers, its decoded body and a list of its attachments.
import { isAscii, isUtf8 } from 'node:buffer'
import { readFile } from 'node:fs/promises'
import PostalMime, { decodeWords, type Email } from 'postal-mime'
import { messageOf } from '../../../utilities/thrown.js'
import { Encoding, HIGH_CONTROLS, markedEncoding, UTF_8 } from '../../text/encoding.js'
import { oneLine } from '../markdown.js'
import { linesOf } from './html.js'
import { damaged, decodeSource, type DocumentLine, type Rendering, Writer } from './writer.js'

const SHOWN_HEADERS = ['From', 'Sender', 'Reply-To', 'To', 'Cc', 'Bcc', 'Date', 'Subject', 'Message-ID']
const OTHER_HEADERS = 'Its other headers are only in its source.'
const CUT_OFF = 'The mail is cut off: its last part has no end, so text or attachments may be missing.'
const UNDECODED = 'Some of its text could not be decoded, and shows as U+FFFD.'
const GUESSED = 'It is not UTF-8 and names no character set, so one was guessed. To name it, give encoding.'
const GUESSED_ENCODED = 'It names no character set, so its text was taken as UTF-8, or else Windows-1252.'
const MAILBOX = 'It is a mailbox of several mails. Only the first is decoded: the others are in its source.'

const WINDOWS_1252 = new Encoding('windows-1252')
const KOREAN = /euc.?kr|ks_?c|949|uhc|korean/

function wordsOf(lines: DocumentLine[]): Set<string> {
  return new Set(lines.flatMap(({ text }) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []))
}

/** A mail may hold its body both plain and as HTML. One will do only if it has all the words of the other. */
function bodiesOf(plain: DocumentLine[], html: DocumentLine[]): [mark: string, lines: DocumentLine[]][] {
  const [plainWords, htmlWords] = [wordsOf(plain), wordsOf(html)]
  if (html.length > 0 && [...plainWords].every((word) => htmlWords.has(word))) return [['body', html]]
  if ([...htmlWords].every((word) => plainWords.has(word))) return [['body', plain]]
  return [
    ['body', plain],
    ['html body', html],
  ]
}

/** The parser passes over a missing last boundary without a word. */
function isCutOff(bytes: Buffer, { headers }: Email): boolean {
  const type = headers.find(({ key }) => key === 'content-type')?.value ?? ''
  const [, quoted, bare] = /^multipart\/.*\bboundary\s*=\s*(?:"([^"]+)"|([^\s;]+))/is.exec(type) ?? []
  const boundary = quoted ?? bare
  return boundary !== undefined && !bytes.includes(`--${boundary}--`)
}

function namedCharsets(bytes: Buffer): string[] {
  const named = bytes
    .toString('latin1')
    .matchAll(/(?:^content-type:.*|^[ \t]+)\bcharset="?([\w:.-]{1,40})/gim)
  return [...new Set(Array.from(named, ([, name]) => name!.toLowerCase()))].filter(
    (name) => name !== 'us-ascii',
  )
}

function isKnown(charset: string): boolean {
  try {
    return Boolean(new TextDecoder(charset))
  } catch {
    return false
  }
}

/** The parser leaves controls for `€` and curly quotes on Node 20, and for rare Korean syllables on any. */
function withoutControls(text: string, charsets: string[]): string {
  const isKorean = charsets.some((name) => KOREAN.test(name))
  return text.replace(HIGH_CONTROLS, (control) =>
    isKorean ? '\ufffd' : WINDOWS_1252.decode(Buffer.from(control, 'latin1')),
  )
}

function isMailbox(bytes: Buffer): boolean {
  return bytes.toString('latin1', 0, 5) === 'From ' && /\nFrom .*\r?\n[\w-]+:/.test(bytes.toString('latin1'))
}

export async function parseMail(bytes: Buffer, charsets = namedCharsets(bytes)): Promise<Email> {
  try {
    // A forwarded mail is then a member, and its text is not taken for this one's.
    const mail = await PostalMime.parse(bytes, { forceRfc822Attachments: true })
    for (const field of ['subject', 'text', 'html'] as const)
      mail[field] &&= withoutControls(mail[field], charsets)
    for (const file of mail.attachments) file.filename &&= withoutControls(file.filename, charsets)
    return mail
  } catch (error) {
    throw damaged('a mail', messageOf(error))
  }
}

export async function render(path: string, renderedPath: string, encoding?: string): Promise<Rendering> {
  const stored = await readFile(path)
  // A character set that the mail names outranks `encoding`.
  const charsets = namedCharsets(stored)
  const unknown = charsets.find((name) => !isKnown(name))
  const isUnnamed = encoding && charsets.length === 0
  const whole =
    isUnnamed || markedEncoding(stored) ? Buffer.from(decodeSource(stored, encoding).source) : stored
  // An empty first line would end the headers.
  const bytes = whole.subarray(whole.findIndex((byte) => byte > 0x20))
  if (!bytes.includes('\n')) UTF_8.returnsToLineFeeds(bytes)
  const mail = await parseMail(bytes, charsets)
  const writer = new Writer()
  for (const name of SHOWN_HEADERS) {
    for (const { value } of mail.headers.filter(({ key }) => key === name.toLowerCase())) {
      const text = oneLine(withoutControls(decodeWords(value), charsets))
      if (name === 'Subject') writer.heading(text, 1)
      writer.text(`${name}: ${text}`)
    }
  }
  const files = mail.attachments.map(({ filename, mimeType, content, contentId }) => {
    const data = new Uint8Array(content as ArrayBuffer)
    const name = writer.member(filename || 'attachment', mimeType, data)
    return { name, size: data.length, url: `cid:${contentId?.replace(/^<|>$/g, '')}` }
  })
  const byUrl = new Map(files.map(({ url, name }) => [url, `member ${name}`]))
  const html = linesOf(mail.html ?? '', writer, 'embedded', (url) => byUrl.get(url) ?? url)
  const plain = mail.text?.trim() ? mail.text.trimEnd().split(/\r\n?|\n/) : []
  for (const [mark, lines] of bodiesOf(
    plain.map((text) => ({ text })),
    html,
  )) {
    writer.mark(`[${mark}]`)
    writer.document(lines)
  }
  if (files.length > 0) {
    writer.heading('attachments', 1)
    writer.mark('[attachments]')
  }
  for (const { name, size } of files) writer.mark(`member ${name} (${size} bytes)`)
  const shown = SHOWN_HEADERS.map((name) => name.toLowerCase())
  const hasOthers = mail.headers.some(({ key }) => !shown.includes(key) && !/^(content|mime)-/.test(key))
  const notes = [
    isMailbox(bytes) && MAILBOX,
    isCutOff(bytes, mail) && CUT_OFF,
    `${mail.subject}${mail.text}${mail.html}`.includes('\ufffd') && UNDECODED,
    charsets.length === 0 && !isUtf8(bytes) && GUESSED,
    charsets.length === 0 &&
      isAscii(bytes) &&
      /\P{ASCII}/u.test(`${mail.text}${mail.html}`) &&
      GUESSED_ENCODED,
    unknown !== undefined && `Its character set ${unknown} is not known here, so its text may be garbled.`,
    hasOthers && OTHER_HEADERS,
  ]
  return writer.save(
    renderedPath,
    notes.filter((note) => note !== false),
  )
}
