import { hash, X509Certificate } from 'node:crypto'
import { makeCertificate } from '../platform/certificate.js'

export interface KeyAndCertificate {
  cert: string
  key: string
  pin: string
}

/** A fresh key and certificate, with the pin as the runner works it out for itself. */
export async function makeCredentials(hostName: string): Promise<KeyAndCertificate> {
  const { cert, key } = await makeCertificate(hostName)
  const publicKey = new X509Certificate(cert).publicKey.export({ type: 'spki', format: 'der' })
  return { cert, key, pin: hash('sha256', publicKey) }
}
