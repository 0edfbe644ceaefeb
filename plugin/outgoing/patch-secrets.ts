// Finds the shapes of secrets in a patch, and tells each by the file and line that the patch quotes.
import { createReadStream } from 'node:fs'
import { type SecretFind, SecretScanner } from './secret-shapes.js'
import { Secrets } from './secrets.js'

/** No header is longer. */
const MAX_KEPT_CHARACTERS = 16 * 1024

/** Long lines are cut. Unlike readline, this ends none at a carriage return. */
async function* linesOf(path: string): AsyncGenerator<string> {
  let rest = ''
  for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    const lines = (rest + chunk).split('\n')
    rest = lines.pop()!.slice(0, MAX_KEPT_CHARACTERS)
    yield* lines
  }
}

/** `finds` count the patch's own lines. */
async function byFile(path: string, finds: SecretFind[]): Promise<Map<string, SecretFind[]>> {
  const kinds = new Map(finds.map(({ line, kind }) => [line, kind]))
  const found = new Map<string, SecretFind[]>()
  let [file, number, inHunk, oldLine, newLine] = ['', 0, false, 0, 0]
  for await (const text of linesOf(path)) {
    if (text.startsWith('diff --git ')) [inHunk, file] = [false, '']
    if (!inHunk) file = /^(?:---|\+\+\+) "?[ab]\/(.*?)"?\t?$/.exec(text)?.[1] ?? file
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text)
    if (hunk) [inHunk, oldLine, newLine] = [true, Number(hunk[1]), Number(hunk[2])]

    const kind = kinds.get(++number)
    const isRemoved = text.startsWith('-')
    if (kind) {
      // A hunk's header quotes some earlier line.
      const find = hunk
        ? { line: newLine, kind: `${kind} quoted from above the change` }
        : isRemoved
          ? { line: oldLine, kind: `${kind} that was removed` }
          : { line: newLine, kind }
      found.set(file, [...(found.get(file) ?? []), find])
    }
    if (/^[ -]/.test(text)) oldLine++
    if (/^[ +]/.test(text)) newLine++
    if (number === finds.at(-1)!.line) break
  }
  return found
}

async function scan(path: string): Promise<SecretScanner> {
  const scanner = new SecretScanner()
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>)
    if (scanner.push(chunk).isBinary) break
  return scanner.end()
}

/** A file that git takes for binary, such as a text in UTF-16, and which a patch therefore holds in base 85. */
export interface EncodedFile {
  path: string
  /** Where its plain bytes are. */
  copy: string
  isOld: boolean
}

export async function secretsInPatch(path: string, encoded: EncodedFile[]): Promise<Secrets> {
  const { finds, count } = await scan(path)
  const secrets = new Secrets()
  let notKept = count - finds.length
  for (const [file, own] of count > 0 ? await byFile(path, finds) : []) {
    secrets.add(file, { finds: own, count: own.length + notKept })
    notKept = 0
  }
  for (const file of encoded)
    secrets.add(file.isOld ? `the old ${file.path}` : file.path, await scan(file.copy))
  return secrets
}
