/** A pin ignores a certificate's dates, but other programs that read it may not. */
const VALID = { notBeforeDate: new Date('2020-01-01'), notAfterDate: new Date('2049-12-31') }

/** A fresh P-256 key and a self-signed X.509 certificate for it, in PEM. */
export async function makeCertificate(hostName: string): Promise<{ cert: string; key: string }> {
  const { generate } = await import('selfsigned')
  const options = { ...VALID, keyType: 'ec', algorithm: 'sha256' } as const
  const made = await generate([{ name: 'commonName', value: hostName }], options)
  return { cert: made.cert, key: made.private }
}
