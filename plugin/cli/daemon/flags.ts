// The flags of `serve`. Each has a variable: XMSG_ and its name in capitals.
import { statSync } from 'node:fs'
import { isIP } from 'node:net'
import { resolve } from 'node:path'
import { InvalidArgumentError, Option } from 'commander'
import { CEILINGS as FILE_CEILINGS } from '../../attachments/options.js'
import { CEILINGS, type ListenAddress } from '../../host/options.js'
import { defaultDbPath } from '../../platform/locations.js'
import { byteSize, count, seconds } from '../values.js'

export function flag<T>(flags: string, description: string, parse?: (text: string, earlier: T) => T): Option {
  const option = new Option(flags, description)
  option.env(`XMSG_${option.name().toUpperCase().replaceAll('-', '_')}`)
  return parse ? option.argParser(parse) : option
}

export function listenAddress(text: string): ListenAddress {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):(\d+)$/.exec(text) ?? []
  const host = bracketed ?? plain ?? ''
  if (isIP(host) === 0 || Number(port) > 65_535)
    throw new InvalidArgumentError('Give IP:PORT, such as 127.0.0.1:7787.')
  return { host, port: Number(port) }
}

function services(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const entries = text
    .split(',')
    .filter(Boolean)
    .map((entry): [string, string] => {
      const [, name, path] = /^\s*([\w-]{1,32})=(.+)$/.exec(entry) ?? []
      if (!name || !path)
        throw new InvalidArgumentError('Give NAME=PATH, where NAME is 1 to 32 of A-Za-z0-9_-.')
      return [name, path]
    })
  return { ...earlier, ...Object.fromEntries(entries) }
}

function folders(text: string, earlier: string[] = []): string[] {
  const isFolder = (path: string): boolean =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory() === true
  const given = isFolder(text) ? [text] : text.split(',')
  if (!given.every(isFolder)) throw new InvalidArgumentError('Give a folder that exists.')
  return [...earlier, ...given]
}

function wholeSeconds(text: string): number {
  return Math.ceil(seconds(1)(text))
}

export function dbPathFlag(): Option {
  return flag('--db-path <file>', 'the database (default: $XDG_STATE_HOME/xmsg-attachments/host.db)')
}

export function databaseOf({ dbPath }: { dbPath?: string }): string {
  return resolve(dbPath || defaultDbPath())
}

export function quotaFlags(): Option[] {
  const { maxAttachmentBytes, maxAttachmentsPerMessage } = FILE_CEILINGS
  return [
    flag(
      '--max-attachment-bytes <size>',
      'the largest file (default: 8MiB; up to 2GiB)',
      byteSize(1, maxAttachmentBytes),
    ),
    flag(
      '--max-attachments-per-message <n>',
      'files in one message (default: 8; up to 16)',
      count(1, maxAttachmentsPerMessage),
    ),
    flag(
      '--max-staged-bytes <size>',
      "one principal's bytes that no message carries (default: 1GiB, or four of the largest file)",
      byteSize(),
    ),
    flag('--max-staged-files <n>', 'how many files those may be (default: 50000)', count(1)),
    flag(
      '--max-peer-bytes <size>',
      "the files of one peer's messages (default: 1GiB, or four of the largest file)",
      byteSize(),
    ),
    flag('--max-store-bytes <size>', 'all stored bytes (default: 20GiB)', byteSize()),
    flag('--max-open-uploads <n>', "one principal's chunked uploads (default: 64)", count(1)),
  ]
}

export function serveFlags(): Option[] {
  return [
    flag('--agent-sock <path>', 'default: $XDG_RUNTIME_DIR/xmsg/agent.sock'),
    flag('--register-sock <path>', 'default: $XDG_RUNTIME_DIR/xmsg/register.sock'),
    flag('--http-sock <path>', 'default: $XDG_RUNTIME_DIR/xmsg/http.sock'),
    flag(
      '--listen <ip:port>',
      'also serve HTTP on TCP, to holders of tokens and anonymous callers',
      listenAddress,
    ),
    flag('--no-anonymous', 'refuse callers on TCP who have no token'),
    flag('--metrics-listen <ip:port>', "serve Prometheus's /metrics there", listenAddress),
    dbPathFlag(),
    flag('--max-body <size>', 'the longest text (default: 64KiB)', byteSize(1, CEILINGS.maxBodyBytes)),
    flag('--reply-ttl <time>', 'how long messages and their files last (default: 7d)', wholeSeconds),
    flag(
      '--idempotency-ttl <time>',
      'how long keys, staged files and uploads last (default: 1d)',
      wholeSeconds,
    ),
    flag(
      '--gc-interval <time>',
      'the time between sweeps (default: 60s)',
      seconds(0.01, CEILINGS.gcIntervalSeconds),
    ),
    flag(
      '--stall-timeout <time>',
      'how long a transfer or a half-sent frame may stand still (default: 60s)',
      seconds(0.01, CEILINGS.stallTimeoutSeconds),
    ),
    flag('--svc-exe <name=path>', 'the executable that may register a service (repeatable)', services),
    flag('--svc-queue-cap <n>', "a service's unacknowledged messages (default: 100)", count(1)),
    flag(
      '--max-text-bytes <size>',
      "one sender's messages, apart from their files (default: 256MiB)",
      byteSize(),
    ),
    ...quotaFlags(),
    flag('--attach-path-root <dir>', 'confine the path form of attach to this folder (repeatable)', folders),
    flag('--no-attach-path', 'refuse the path form of attach'),
    flag('--no-attachments', 'run the host without the plugin'),
    flag('--fed-cert <file>', "this node's certificate, in PEM"),
    flag('--fed-key <file>', 'its private key'),
    flag('--peers-file <file>', 'the peers, with their addresses and pins'),
    flag('--fed-listen <ip:port>', 'where peers reach this node', listenAddress),
    flag('--log-level <level>', 'of the log on stderr')
      .choices(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
      .default('info'),
  ]
}
