// The paths by which members are listed and asked for.
import { basename } from 'node:path/posix'
import { XmsgError } from '../../wire/errors.js'
import type { Members } from '../tree.js'

export const withoutDotSlash = (path: string): string => path.replace(/^(\.\/)+/, '')

/** A member's path as it is listed and asked for: on one line, and without a leading `./`. */
export function listedPath(path: string): string {
  return withoutDotSlash(path)
    .replace(
      /[\p{Cc}\p{Zl}\p{Zp}]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .normalize('NFC')
}

export const GLOB_REACH =
  'A glob does not reach into an archive inside this one, unless it begins with the path of that.'

export function noSuchMember({ byPath }: Members, path: string, prefix: string): XmsgError {
  const near = [...byPath.keys()].filter(
    (other) => basename(other) === basename(path) || other.startsWith(path),
  )
  const paths = near.slice(0, 3).map((other) => JSON.stringify((prefix + other).slice(0, 200)))
  const listing = prefix ? `read member ${JSON.stringify(prefix.slice(0, 200))}` : 'read member "/"'
  const advice =
    paths.length > 0 ? `give a whole path, such as ${paths.join(' or ')}` : `${listing} for its list`
  return new XmsgError(
    'bad_request',
    `the archive has no member ${JSON.stringify((prefix + path).slice(0, 200))}; ${advice}${isGlob(path) ? `. ${GLOB_REACH}` : ''}`,
  )
}

export const isGlob = (path: string): boolean => /[*?]|\{.*,.*\}|\[.+\]/.test(path)

const GLOB_SIGNS = /\*\*\/|\*\*|\[[!^]?[^\]/]+\]|./gsu
const MEANINGS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' }

/** As in .gitignore, a glob without a slash matches at any depth. RE2 runs it, so that no glob takes long. */
export async function globTest(glob: string): Promise<(path: string) => boolean> {
  const { RE2JS } = await import('re2js')
  let braces = 0
  const source = glob.replace(/^\//, '').replace(GLOB_SIGNS, (sign) => {
    if (sign === '{') return (braces++, '(?:')
    if (sign === '}' && braces > 0) return (braces--, ')')
    if (sign === ',' && braces > 0) return '|'
    if (sign.length <= 2 || sign[0] !== '[') return MEANINGS[sign] ?? RE2JS.quote(sign)
    // In a path such as app/[id]/*.tsx, the brackets are part of a name.
    return `(?:${sign.replace(/^\[!/, '[^').replaceAll('\\', '\\\\')}|${RE2JS.quote(sign)})`
  })
  const [before, after] = [
    glob.slice(0, -1).includes('/') ? '' : MEANINGS['**/'],
    glob.endsWith('/') ? '.*' : '',
  ]
  try {
    const compiled = RE2JS.compile(`^${before}${source}${after}$`, RE2JS.DOTALL)
    return (path) => compiled.test(path)
  } catch {
    throw new XmsgError(
      'bad_request',
      `${JSON.stringify(glob.slice(0, 200))} is no member, and not a valid glob`,
    )
  }
}
