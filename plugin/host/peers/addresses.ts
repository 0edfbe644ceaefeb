import type { ListenAddress } from '../options.js'

export function formatAddress({ host, port }: ListenAddress): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`
}

/** `0.0.0.0` or `::`, however it is spelt. */
export function isWildcard(host: string): boolean {
  return /^[0.:]+$/.test(host)
}

/** The host and port of `HOST:PORT`. */
export function endpointOf(address: string): ListenAddress {
  const { hostname, port } = new URL(`https://${address}`)
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 443) }
}
