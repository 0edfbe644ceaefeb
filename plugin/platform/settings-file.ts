// The file from which the commands take XMSG_ variables, for programs that pass an MCP server none.
import { readFileSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { messageOf, systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'

/** Its place under a config folder. */
export const SETTINGS_FILE = 'xmsg-attachments/env'

/** These say who an agent is, and every agent reads this file. */
const IDENTITY_VARIABLES = ['XMSG_AS', 'XMSG_SESSION', 'XMSG_TOKEN']
const ASSIGNMENT = /^(export\s+)?[A-Za-z_]\w*\s*=\s*("[^"]*"|'[^']*'|[^"'#\s][^#]*)?\s*(#.*)?$/

export function settingsPath(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), SETTINGS_FILE)
}

function unusable(path: string, why: string): XmsgError {
  return new XmsgError('bad_request', `the settings file ${path} ${why}`)
}

function readPrivateFile(path: string): string {
  try {
    const stats = statSync(path)
    if (!stats.isFile()) throw unusable(path, 'is not a regular file')
    if ((stats.mode & 0o022) !== 0 || (stats.uid !== 0 && stats.uid !== process.geteuid?.())) {
      throw unusable(path, 'can be written by other users; make it your own, and run chmod 600 on it')
    }
    return readFileSync(path, 'utf8')
  } catch (error) {
    if (error instanceof XmsgError) throw error
    if (['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '')) return ''
    // A HOME that was inherited from another user holds no settings of this one's.
    if (systemCode(error) === 'EACCES' && (error as NodeJS.ErrnoException).syscall === 'stat') return ''
    throw unusable(path, `can't be read (${messageOf(error)})`)
  }
}

/** The XMSG_ variables that the file sets; none when there is no file. No error quotes a line, which may be secret. */
export function readSettings(path = settingsPath()): Record<string, string> {
  const settings: Record<string, string> = {}
  for (const [index, text] of readPrivateFile(path).split('\n').entries()) {
    const line = text.trim()
    if (line === '' || line.startsWith('#')) continue
    const fault = (why: string): XmsgError => unusable(path, `has a fault in line ${index + 1}: ${why}`)
    // Node's parser would pass over a bad line, or join it to the next.
    if (!ASSIGNMENT.test(line)) throw fault('write NAME=VALUE on one line, in UTF-8')
    for (const [name, value] of Object.entries(parseEnv(line) as Record<string, string>)) {
      if (!name.startsWith('XMSG_')) continue
      if (IDENTITY_VARIABLES.includes(name)) {
        throw fault(`${name} here would make all agents one; set it for each agent instead`)
      }
      if (/^[~$]/.test(value)) throw fault(`~ and $ are not expanded; write the value of ${name} in full`)
      settings[name] = value
    }
  }
  return settings
}
