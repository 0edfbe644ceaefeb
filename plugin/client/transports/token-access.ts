// Reads a URL and a token from the options or the environment. No error here quotes either: both may be secret.
import { XmsgError } from '../../wire/errors.js'
import type { ConnectOptions } from '../types.js'

export interface TokenAccess {
  /** Without one, the token goes through http.sock. */
  url?: URL
  token: string
}

function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) return url
  throw new XmsgError(
    'bad_request',
    'the URL (XMSG_URL) must begin with http:// or https://, and have no user, password, query or fragment',
  )
}

/** Undefined when no token is given, and the sockets are to be used. */
export function tokenAccess(options: Pick<ConnectOptions, 'as' | 'url' | 'token'>): TokenAccess | undefined {
  const url = (options.url ?? process.env.XMSG_URL)?.trim()
  const token = (options.token ?? process.env.XMSG_TOKEN)?.trim()
  if (!token) {
    if (!url) return undefined
    throw new XmsgError(
      'bad_request',
      'a URL (XMSG_URL) needs a token (XMSG_TOKEN); `xmsg-attachments token create LABEL` makes one',
    )
  }
  if (options.as !== undefined) {
    throw new XmsgError(
      'bad_request',
      'a token (XMSG_TOKEN) says who you are, so it does not go with a label (--as, XMSG_AS); leave one out',
    )
  }
  // The daemon would ignore any other bearer, and take its sender for an anonymous caller.
  if (!/^xmsg_[\w-]+$/.test(token)) {
    throw new XmsgError(
      'bad_request',
      'the token (XMSG_TOKEN) is not one that `token create` prints: those begin with xmsg_, and hold no quotes or spaces',
    )
  }
  return { url: url ? parseUrl(url) : undefined, token }
}
