// Node makes keys and reads certificates, but cannot make one. A pinned node needs only the simplest kind.
import { createHash, generateKeyPairSync, sign, X509Certificate } from 'node:crypto'

export interface KeyAndCertificate {
  cert: string
  key: string
  pin: string
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts)
  const size = content.length
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff]
  return Buffer.concat([Buffer.from([tag, ...length]), content])
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts)
const integer = (value: number): Buffer => der(0x02, Buffer.from([value]))
const objectId = (hex: string): Buffer => der(0x06, Buffer.from(hex, 'hex'))
const utcTime = (text: string): Buffer => der(0x17, Buffer.from(text))

const VERSION_3 = der(0xa0, integer(2))
const ECDSA_WITH_SHA256 = sequence(objectId('2a8648ce3d040302'))
const COMMON_NAME = objectId('550403')
const SUBJECT_ALT_NAME = objectId('551d11')

/** A fresh P-256 key and a self-signed X.509 certificate for it, in PEM. */
export function makeCredentials(hostName: string): KeyAndCertificate {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const spki = publicKey.export({ type: 'spki', format: 'der' })
  const name = sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from(hostName)))))
  const validity = sequence(utcTime('200101000000Z'), utcTime('491231235959Z'))
  const altName = sequence(SUBJECT_ALT_NAME, der(0x04, sequence(der(0x82, Buffer.from(hostName)))))
  const extensions = der(0xa3, sequence(altName))
  const body = sequence(VERSION_3, integer(1), ECDSA_WITH_SHA256, name, validity, name, spki, extensions)
  const signature = der(0x03, Buffer.from([0]), sign('sha256', body, privateKey))
  return {
    cert: new X509Certificate(sequence(body, ECDSA_WITH_SHA256, signature)).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    pin: createHash('sha256').update(spki).digest('hex'),
  }
}
