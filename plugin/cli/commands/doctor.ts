import type { Command } from 'commander'
import type { Client, Identity } from '../../client/types.js'
import { isListening, lookForDaemon, type Place } from '../../platform/find-daemon.js'
import { daemonRecordPath, defaultStateDir } from '../../platform/locations.js'
import { readSettings, settingsPath } from '../../platform/settings-file.js'
import { findTesseract, INSTALL_TESSERACT } from '../../platform/tesseract.js'
import { toXmsgError, XmsgError } from '../../wire/errors.js'
import type { AttachmentLimits, Health } from '../../wire/types.js'
import { callerOptions, type CallerOptions, report, table, withClient } from '../caller.js'
import { healthIfTold } from '../owner.js'
import { formatSize } from '../values.js'

interface Findings {
  /** Whether a message could be sent. */
  ok: boolean
  version: string
  node_version: string
  state_dir: string
  /** Only the names of its variables: a value may be secret. */
  settings: { path: string; variables: string[] }
  /** The program that reads the text in pictures, if there is one. */
  tesseract?: string
  url?: string
  looked: Place[]
  /** Empty for a daemon that does not tell these. */
  daemon?: { node?: string; version?: string }
  limits?: AttachmentLimits
  identity?: Identity
  /** What the daemon tells its owner. None of it changes `ok`. */
  health?: Pick<Health, 'ok' | 'problems' | 'notes'>
  advice: string[]
}

/** Asks as a command would, and notes each answer as it comes, so that a failure leaves the earlier ones. */
async function examine(client: Client, findings: Findings): Promise<void> {
  findings.identity = client.identity
  const info = await client.info()
  findings.daemon = { node: info?.node, version: info?.version }
  if (await client.offers('limits')) findings.limits = await client.limits()

  if (!info) {
    findings.advice.push(
      'The daemon is xmsg itself or an older release, so what needs one of our additions will say so. ' +
        'To have them all, stop it and run `xmsg-attachments serve`.',
    )
  } else if (info.version !== findings.version) {
    findings.advice.push(
      `The daemon is ${info.version} and this command ${findings.version}; restart the daemon after an upgrade.`,
    )
  }
  if (info && !findings.limits)
    findings.advice.push('The daemon carries no files: it runs with --no-attachments.')
}

/** The questions above need only some of the sockets, and sending a file needs the others. */
async function checkEverySocket(looked: Place[]): Promise<void> {
  for (const [name, path] of Object.entries<string>({ ...looked.at(-1)?.sockets })) {
    if (await isListening(path)) continue
    throw new XmsgError(
      'unavailable',
      `nothing answers at ${path}; set XMSG_${name.toUpperCase()}_SOCK as \`serve\` printed it`,
    )
  }
}

function describePlace({ source, sockets, answers }: Place): string {
  const where = {
    named: 'named by XMSG_*_SOCK',
    default: 'the default',
    record: `the record ${daemonRecordPath()}`,
    xmsg: '`xmsg doctor --json`',
  }[source]
  if (!sockets) return `${where}: names no socket`
  return `${sockets.agent} (${where}): ${answers ? 'found' : 'no daemon'}`
}

function describe(findings: Findings): string {
  const { settings, daemon, limits, identity } = findings
  const rows = [
    ['version', `${findings.version}, on Node ${findings.node_version}`],
    ['settings', `${settings.path}: ${settings.variables.join(', ') || 'none'}`],
    ['state', findings.state_dir],
    ['ocr', findings.tesseract ?? 'no tesseract'],
    findings.url && ['looked at', `${findings.url} (XMSG_URL)`],
    ...findings.looked.map((place) => ['looked at', describePlace(place)]),
    daemon && [
      'daemon',
      daemon.version ? `${daemon.version}, as node ${daemon.node}` : 'does not tell its version',
    ],
    limits && [
      'limits',
      `${formatSize(limits.max_attachment_bytes)} a file, ${limits.max_attachments_per_message} files ` +
        `and ${formatSize(limits.max_body_bytes)} of text a message`,
    ],
    identity && ['you are', identity.label ? `${identity.label} (${identity.address})` : identity.address],
  ]
  const works = findings.health?.ok === false ? 'The daemon answers, but has problems.' : 'Messaging works.'
  const verdict = findings.ok ? works : 'Messaging would fail.'
  return [table(rows.filter((row) => Array.isArray(row))), '', verdict, ...findings.advice].join('\n')
}

/** A URL may have a password in it. */
function withoutPassword(url: string): string {
  return url.replace(/\/\/[^/]*@/, '//')
}

async function doctor(options: CallerOptions, command: Command): Promise<void> {
  const url = process.env.XMSG_URL
  const findings: Findings = {
    ok: false,
    version: command.parent?.version() ?? '',
    node_version: process.versions.node,
    state_dir: options.stateDir ?? defaultStateDir(),
    settings: { path: settingsPath(), variables: Object.keys(readSettings()) },
    tesseract: findTesseract(),
    url: url ? withoutPassword(url) : undefined,
    looked: url ? [] : await lookForDaemon(),
    advice: [],
  }
  try {
    await withClient(options, (client) => examine(client, findings))
    await checkEverySocket(findings.looked)
    findings.ok = true
  } catch (error) {
    const { code, detail } = toXmsgError(error)
    findings.advice.push(`${code}: ${detail}`)
    if (!url && !findings.looked.some(({ answers }) => answers))
      findings.advice.push(
        "With --start-daemon in an agent program's entry, `mcp` starts a daemon by itself.",
      )
  }
  const health = url ? undefined : await healthIfTold()
  if (health) {
    const { ok, problems, notes } = health
    findings.health = { ok, problems, notes }
    findings.advice.push(...problems, ...notes)
  }
  if (!findings.tesseract) findings.advice.push(`To read the text in images and scans, ${INSTALL_TESSERACT}`)
  await report(options, findings, describe(findings))
  if (!findings.ok) process.exitCode = 1
}

export function define(program: Command): void {
  callerOptions(program.command('doctor'))
    .description('say where the daemon was looked for, what answered, who you are, and what to do')
    .action(doctor)
}
