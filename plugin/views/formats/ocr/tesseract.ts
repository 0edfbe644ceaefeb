// Runs tesseract, within the same limits as a helper process.
import { execFile } from 'node:child_process'
import { availableParallelism } from 'node:os'
import pLimit from 'p-limit'
import { findTesseract, INSTALL_TESSERACT } from '../../../platform/tesseract.js'
import { XmsgError } from '../../../wire/errors.js'
import { crashed, MAX_MEMORY_BYTES } from '../../helper/protocol.js'
import { Unreadable } from '../../tree.js'

const MAX_SECONDS = 30
const MAX_OUTPUT_BYTES = 32 * 1024 ** 2
/** The limit on processor time also ends a tesseract whose parent was killed. */
const WITHIN_LIMITS = `ulimit -c 0; ulimit -t ${MAX_SECONDS}; ulimit -d ${MAX_MEMORY_BYTES / 1024}; exec "$@"`
/** Its ways to divide a page. The first finds the columns and which way is up, but drops lone figures. */
const MODES = { columns: '1', oneBlock: '6' }

const inTurn = pLimit(Math.min(availableParallelism(), 2))

/** OCR can't run on this machine as it is set up, whatever the picture. */
export class NoOcr extends Unreadable {}

/** As tesseract names them, such as `deu+eng`. */
export function ocrLanguages(): string {
  const languages = (process.env.XMSG_OCR_LANG?.trim() || 'eng').split(/[+,\s]+/).join('+')
  if (/^\w[\w/+]*$/.test(languages)) return languages
  throw new NoOcr('XMSG_OCR_LANG must name languages as tesseract does, such as "deu+eng".')
}

function run(png: Buffer, mode: string, languages: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted()
  const program = findTesseract()
  if (!program) throw new NoOcr(`For OCR, ${INSTALL_TESSERACT}`)
  const { PATH, LD_LIBRARY_PATH, TESSDATA_PREFIX } = process.env
  const command = [program, 'stdin', 'stdout', '-l', languages, '--psm', mode, '-c', 'tessedit_create_hocr=1']
  const options = {
    // Its own threads cost more than they gain.
    env: { PATH, LD_LIBRARY_PATH, TESSDATA_PREFIX, OMP_THREAD_LIMIT: '1' },
    signal,
    timeout: MAX_SECONDS * 1000,
    killSignal: 'SIGKILL' as const,
    maxBuffer: MAX_OUTPUT_BYTES,
  }
  return new Promise((resolve, reject) => {
    const child = execFile(
      '/bin/sh',
      ['-c', WITHIN_LIMITS, 'sh', ...command],
      options,
      (error, output, complaints) => {
        // With one of several languages missing, it would go on and misread that one.
        const [, missing] = /Failed loading language '(?!osd')(.*)'/.exec(complaints) ?? []
        if (signal.aborted) reject(signal.reason as Error)
        else if (missing)
          reject(
            new NoOcr(
              `Tesseract lacks the language "${missing}": install it (tesseract-ocr-${missing}), or change XMSG_OCR_LANG.`,
            ),
          )
        else if (!error) resolve(output)
        else if (error.killed)
          reject(new Unreadable(`Recognising it takes more than ${MAX_SECONDS} s, the limit.`))
        else if (error.signal) reject(new Unreadable(crashed(error.signal)))
        else
          reject(
            new XmsgError(
              'unavailable',
              `tesseract failed: ${complaints.trim().split('\n').at(-1) || error.code}`,
            ),
          )
      },
    )
    // If it ends without reading, its exit tells why.
    child.stdin!.on('error', () => {}).end(png)
  })
}

/** Two readings, as hOCR, of a PNG that we encoded: tesseract would take other bytes for a list of files to open. */
export function recognise(png: Buffer, languages: string, signal: AbortSignal): Promise<string[]> {
  return inTurn.map([MODES.columns, MODES.oneBlock], (mode) => run(png, mode, languages, signal))
}
