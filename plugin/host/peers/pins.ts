import { hash, X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { base32 } from 'rfc4648'
import { messageOf } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'

/** The hex SHA-256 of a certificate's public key. */
export function pinOf(certificate: X509Certificate): string {
  return hash('sha256', certificate.publicKey.export({ type: 'spki', format: 'der' }))
}

export function nodeNameOf(pin: string): string {
  return base32.stringify(Buffer.from(pin, 'hex').subarray(0, 10)).toLowerCase()
}

export function readCertificate(path: string): X509Certificate {
  try {
    return new X509Certificate(readFileSync(path))
  } catch (error) {
    throw new XmsgError('bad_request', `cannot read ${path} as an X.509 certificate: ${messageOf(error)}`)
  }
}
