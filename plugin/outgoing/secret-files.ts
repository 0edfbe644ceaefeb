// Files that people rarely mean to send, known by their names or their first bytes.
import type { FileHandle } from 'node:fs/promises'

const SECRET_NAME =
  /(^|\/)((\.env|\.dev\.vars|[^/]*\.tfstate)([.~_-][^/]*)?|[^/]+\.env|\.netrc|\.pypirc|\.git-credentials|master\.key|\.?credentials\.json)$/i
const EXAMPLE_NAME = /[._-](example|sample|template)$|(^|[/._-])(example|sample|template)\.env$/i
const SECRET_FOLDER = /(^|\/)\.(ssh|aws|gnupg)(\/|$)/i
const PRIVATE_KEY = /^\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----/
const PRIVATE_KEY_BYTES = 128
const NPMRC = /(^|\/)\.npmrc$/i
const NPM_LOGIN = /_auth|_password|:\/\/[^\s/:@]*:[^\s/@]+@/i

/** So many of a file's first bytes settle it. A longer .npmrc counts as a secret. */
export const HEAD_BYTES = 16 * 1024

/** Whether a file's name or path, or its first bytes, look like those of a password, token or key. */
export function looksSecret(path: string, head: Buffer = Buffer.alloc(0)): boolean {
  return (
    (SECRET_NAME.test(path) && !EXAMPLE_NAME.test(path)) ||
    SECRET_FOLDER.test(path) ||
    PRIVATE_KEY.test(head.toString('utf8', 0, PRIVATE_KEY_BYTES)) ||
    (NPMRC.test(path) && (head.length >= HEAD_BYTES || NPM_LOGIN.test(head.toString('latin1'))))
  )
}

/** The first bytes of an open file, as many as `looksSecret` needs. The file's position stays. */
export async function headOf(handle: FileHandle): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0)
  return buffer.subarray(0, bytesRead)
}
