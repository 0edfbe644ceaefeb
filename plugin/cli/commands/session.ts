import { randomUUID } from 'node:crypto'
import type { Command } from 'commander'
import { openPath } from '../../outgoing/entries.js'
import type { OutgoingFile } from '../../outgoing/file.js'
import { storedSessions } from '../../session/all-sessions.js'
import { checkSize, parseLimits } from '../../session/arguments.js'
import type { OpenSession } from '../../session/session.js'
import type { AddedFile, Extracted, FileRecord } from '../../session/types.js'
import { counted } from '../../utilities/counted.js'
import { systemCode } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { print, report, table, warn } from '../caller.js'
import { arrivalNotices } from '../progress.js'
import { defineQuestions } from '../session/questions.js'
import { warnOfUnpacked } from '../save.js'
import { addSessionFlags, namedSession, type SessionFlags, sessionOptions } from '../session/flags.js'
import { formatSize, seconds } from '../values.js'

type Flags = SessionFlags & { json?: boolean }

/** The daemon is asked only for an id that the session lacks. */
async function withSession(
  flags: Flags,
  sessionId: string,
  work: (session: OpenSession) => Promise<void>,
): Promise<void> {
  const [{ createSession }, { DaemonLink }, { chooseIdentity }] = await Promise.all([
    import('../../session/session.js'),
    import('../../client/link.js'),
    import('../../client/identity/own-address.js'),
  ])
  const { as, stateDir } = flags
  const link = new DaemonLink(async () => ({
    ...(await chooseIdentity({ as, session: sessionId, stateDir })),
    onWarning: warn,
    onArriving: arrivalNotices(warn),
  }))
  try {
    await work(await createSession({ ...sessionOptions(flags, sessionId), client: link.files }))
  } finally {
    await link.close()
  }
}

/** Without a session, an id can still name a message's file. */
function withAnySession(command: Command, work: (session: OpenSession) => Promise<void>): Promise<void> {
  const named = namedSession(command)
  return withSession(flagsOf(command), named ?? randomUUID(), async (session) => {
    if (named) return work(session)
    try {
      await work(session)
    } catch (error) {
      // A wrong option or statement has nothing to do with where the file was looked for.
      if (systemCode(error) !== 'bad_request')
        warn('no session was named; for a session file, give --session ID or set XMSG_SESSION')
      throw error
    } finally {
      await session.destroy()
    }
  })
}

function flagsOf(command: Command): Flags {
  return command.optsWithGlobals<Flags>()
}

function requiredSession(command: Command): string {
  const advice = 'error: name the session with --session ID or XMSG_SESSION; `session ls` lists them'
  return namedSession(command) ?? command.error(advice)
}

function rowOf({ id, name, size, mediaType }: FileRecord): string[] {
  return [id, formatSize(size), mediaType, name]
}

async function printRows(flags: Flags, values: object[], rows: string[][]): Promise<void> {
  if (flags.json) for (const value of values) await print(JSON.stringify(value))
  else if (rows.length > 0) await print(table(rows))
}

async function add(paths: string[], _own: unknown, command: Command): Promise<void> {
  const flags = flagsOf(command)
  const named = namedSession(command)
  const limits = parseLimits()
  if (paths.length > limits.maxPerMessage) {
    throw new XmsgError(
      'bad_request',
      `a message takes at most ${limits.maxPerMessage} files; add them in turns`,
    )
  }
  const opened: OutgoingFile[] = []
  try {
    // One mistyped path should not leave the others half announced.
    for (const path of paths) {
      opened.push(await openPath(path, { roots: flags.attachPathRoot, stateDir: flags.stateDir }))
      checkSize(opened.at(-1)!.size ?? 0, limits, 'maxFileBytes', path)
    }
    const sessionId = named ?? randomUUID()
    if (!named) warn(`no session was named, so this is a new one; reach it with --session ${sessionId}`)
    await withSession(flags, sessionId, (session) => addAll(flags, session, opened))
  } finally {
    await Promise.all(opened.map((file) => file.close()))
  }
}

/** Reports the files that were added, even when a later one fails. */
async function addAll(flags: Flags, session: OpenSession, opened: OutgoingFile[]): Promise<void> {
  const added: AddedFile[] = []
  try {
    for (const file of opened) {
      const result = await session.addOpened(file)
      added.push({ ...result, name: file.name })
      if (result.leftOut) warn(`left out of ${file.name}: ${result.leftOut.join(', ')}`)
      if (result.warning) warn(result.warning)
    }
  } finally {
    const { text, attachments } = await session.describe(added)
    const withNotes = attachments.map((entry, index) => ({ ...added[index], ...entry }))
    if (added.length > 0) await report(flags, { text, attachments: withNotes }, text)
  }
}

async function listSessions(flags: Flags): Promise<void> {
  const sessions = (await storedSessions(flags.stateDir)).map(({ sessionId, files, size }) => ({
    session: sessionId,
    files,
    size,
  }))
  const rows = sessions.map(({ session, files, size }) => {
    return [session, counted(files, 'file'), formatSize(size)]
  })
  await printRows(flags, sessions, rows)
}

function list(_own: unknown, command: Command): Promise<void> {
  const flags = flagsOf(command)
  const named = namedSession(command)
  if (!named) return listSessions(flags)
  return withSession(flags, named, async (session) => {
    const records = await session.list()
    await printRows(flags, records, records.map(rowOf))
  })
}

function write(
  id: string,
  target: string,
  own: { member?: string; overwrite?: boolean; extract?: boolean },
  command: Command,
): Promise<void> {
  const flags = flagsOf(command)
  // The shell expands a ~ that is not quoted.
  const expanded = `${process.env.HOME}/memory`
  const meant = `${target}/`.startsWith(`${expanded}/`) ? `~/memory${target.slice(expanded.length)}` : target
  return withAnySession(command, async (session) => {
    const result = await session.write(meant, { fromAttachment: id, ...own })
    if ('files' in result) warnOfUnpacked(result as Extracted)
    await report(flags, result, 'url' in result ? result.url : result.path)
  })
}

function keep(id: string, _own: unknown, command: Command): Promise<void> {
  const flags = flagsOf(command)
  return withSession(flags, requiredSession(command), async (session) => {
    const record = await session.keep(id)
    await report(flags, record, table([rowOf(record)]))
  })
}

function remove(id: string | undefined, _own: unknown, command: Command): Promise<void> {
  const flags = flagsOf(command)
  return withSession(flags, requiredSession(command), async (session) => {
    await (id === undefined ? session.destroy() : session.remove(id))
    if (flags.json) await print(JSON.stringify({ status: 'ok' }))
  })
}

async function prune({ olderThan }: { olderThan: number }, command: Command): Promise<void> {
  const flags = flagsOf(command)
  const { pruneSessions } = await import('../session/prune.js')
  for await (const pruned of pruneSessions(olderThan, flags.stateDir)) {
    const address = pruned.addressReleased ? ', and released its address' : ''
    await report(flags, pruned, `removed ${pruned.session} (${formatSize(pruned.size)})${address}`)
  }
}

export function define(program: Command): void {
  const session = addSessionFlags(program.command('session'))
    .description("a conversation's own files, which need no daemon")
    .option('--json', 'print one JSON value a line')
    .configureHelp({ showGlobalOptions: true })
  session
    .command('add <path...>')
    .description('add files, or folders as zips, and print the text to paste for them')
    .action(add)
  session.command('ls').description("list the session's files; without a session, the sessions").action(list)
  defineQuestions(session, withAnySession)
  session
    .command('write <id> <target>')
    .description('copy a file to ~/memory/PATH, or publish it to ipfs://')
    .option('--extract', 'unpack an archive, or its --member folder, into a new folder')
    .option('--overwrite', 'replace other bytes at that path in memory')
    .option('--member <path>', 'one file inside an archive')
    .action(write)
  session.command('keep <id>').description("copy a message's file into the session").action(keep)
  session.command('rm [id]').description('remove a file; without an id, the whole session').action(remove)
  session
    .command('prune')
    .description('remove idle sessions, and release the addresses that MCP servers made for them')
    .requiredOption('--older-than <time>', 'how long a session must have been idle, such as 30d', seconds())
    .action(prune)
}
