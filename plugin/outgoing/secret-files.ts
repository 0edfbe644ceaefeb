// Files that people rarely mean to send.
import type { FileHandle } from 'node:fs/promises'

const SECRET_NAME = /(^|\/)(\.env(\.[^/]*)?|\.netrc|\.npmrc|\.pypirc|\.git-credentials)$/i
const EXAMPLE_NAME = /\.(example|sample|template)$/i
const SECRET_FOLDER = /(^|\/)\.(ssh|aws|gnupg)(\/|$)/i
const PRIVATE_KEY = /^\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----/
export const HEAD_BYTES = 128

/** Whether a file's name or path, or its first bytes, look like those of a password, token or key. */
export function looksSecret(path: string, head: Buffer = Buffer.alloc(0)): boolean {
  return (
    (SECRET_NAME.test(path) && !EXAMPLE_NAME.test(path)) ||
    SECRET_FOLDER.test(path) ||
    PRIVATE_KEY.test(head.toString('utf8', 0, HEAD_BYTES))
  )
}

/** The first bytes of an open file, as many as `looksSecret` needs. The file's position stays. */
export async function headOf(handle: FileHandle): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0)
  return buffer.subarray(0, bytesRead)
}
