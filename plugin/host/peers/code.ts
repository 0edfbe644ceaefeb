// A pairing code: all that a node needs to join another, as one word.
import { createHash } from 'node:crypto'
import { base32 } from 'rfc4648'
import { XmsgError } from '../../wire/errors.js'
import { isAddress } from './peers-file.js'

const PREFIX = 'xmsg1-'
export const SECRET_BYTES = 16
/** Where each part begins. The check sum comes first, and the address runs to the end. */
const AT = { pin: 4, secret: 36, expiry: 52, address: 58 }

export interface CodeParts {
  address: string
  /** These two in hex. */
  pin: string
  secret: string
  expiresAt: number
}

export function formatCode({ address, pin, secret, expiresAt }: CodeParts): string {
  const expiry = Buffer.alloc(AT.address - AT.expiry)
  expiry.writeUIntBE(expiresAt, 0, expiry.length)
  const body = Buffer.concat([Buffer.from(pin + secret, 'hex'), expiry, Buffer.from(address)])
  const sum = createHash('sha256').update(body).digest().subarray(0, AT.pin)
  return PREFIX + base32.stringify(Buffer.concat([sum, body]), { pad: false }).toLowerCase()
}

function partsOf(code: string): CodeParts | undefined {
  try {
    const bytes = Buffer.from(base32.parse(code.slice(PREFIX.length), { loose: true }))
    return {
      pin: bytes.toString('hex', AT.pin, AT.secret),
      secret: bytes.toString('hex', AT.secret, AT.expiry),
      expiresAt: bytes.readUIntBE(AT.expiry, AT.address - AT.expiry),
      address: bytes.toString('utf8', AT.address),
    }
  } catch {
    return undefined
  }
}

/** White space is dropped, since terminals and mail wrap a long word. The error never quotes the code. */
export function parseCode(given: string): CodeParts {
  const code = given.replace(/\s/g, '')
  const parts = partsOf(code)
  if (parts && formatCode(parts) === code && isAddress(parts.address)) return parts
  throw new XmsgError(
    'bad_request',
    `the code is mistyped or cut short; copy the whole of what \`peer invite\` printed, which begins with ${PREFIX}`,
  )
}
