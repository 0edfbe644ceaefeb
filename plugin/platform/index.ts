import { XmsgError } from '../wire/errors.js'
import { linux } from './linux.js'
import { portable } from './portable.js'
import type { Platform } from './types.js'

export type * from './types.js'

/** Where the constants in linux.ts hold. On ppc64 and MIPS, for one, SO_PEERCRED has another number. */
const KNOWN_PROCESSORS = ['x64', 'ia32', 'arm64', 'arm', 'riscv64', 'loong64', 's390x']

/** The operating system that this process runs on, or the one that XMSG_PLATFORM asks for. */
export function platform(): Platform {
  const best = process.platform === 'linux' && KNOWN_PROCESSORS.includes(process.arch) ? 'linux' : 'portable'
  const name = process.env.XMSG_PLATFORM || best
  if (name === 'portable') return portable
  if (name === best) return linux
  const choices = best === 'linux' ? 'linux or portable' : 'portable on this system'
  throw new XmsgError('bad_request', `XMSG_PLATFORM must be ${choices}, not ${JSON.stringify(name)}`)
}
