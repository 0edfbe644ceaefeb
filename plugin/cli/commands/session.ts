import { randomUUID } from 'node:crypto'
import { readdir } from 'node:fs/promises'
import type { Command } from 'commander'
import { ifMissing, XmsgError } from '../../wire/errors.js'
import { openLocalFile } from '../../platform/local-file.js'
import { checkSize, parseLimits, SESSION_ID } from '../../session/arguments.js'
import type { ContentBlock, FileRecord, ReadOptions, Session } from '../../session/types.js'
import { print, report, table, warn } from '../caller.js'
import {
  addSessionFlags,
  namedSession,
  pathGuard,
  type SessionFlags,
  sessionOptions,
} from '../session-flags.js'
import { count, formatSize } from '../values.js'

type Flags = SessionFlags & ReadOptions & { json?: boolean; overwrite?: boolean }

/** The daemon is asked only for an id that the session lacks. */
async function withSession(
  flags: Flags,
  sessionId: string,
  work: (session: Session) => Promise<void>,
): Promise<void> {
  const [{ openSession }, { DaemonLink }, { findOwnAddress }] = await Promise.all([
    import('../../session/index.js'),
    import('../../client/link.js'),
    import('../../client/own-address.js'),
  ])
  const { as, stateDir } = flags
  const link = new DaemonLink(async () => {
    return { ...(as ? { as } : await findOwnAddress(sessionId, stateDir)), stateDir, onWarning: warn }
  })
  try {
    await work(await openSession({ ...sessionOptions(flags, sessionId), client: link.files }))
  } finally {
    await link.close()
  }
}

/** Without a session, an id can still name a message's file. */
function withAnySession(command: Command, work: (session: Session) => Promise<void>): Promise<void> {
  const named = namedSession(command)
  return withSession(flagsOf(command), named ?? randomUUID(), async (session) => {
    if (named) return work(session)
    try {
      await work(session)
    } catch (error) {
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
  // One mistyped path should not leave the others half announced.
  for (const path of paths) {
    const { handle, size } = await openLocalFile(path, { guard: pathGuard(flags) })
    await handle.close()
    checkSize(size, limits, 'maxFileBytes', path)
  }
  const sessionId = named ?? randomUUID()
  if (!named) warn(`no session was named, so this is a new one; reach it with --session ${sessionId}`)
  await withSession(flags, sessionId, async (session) => {
    const added: { id: string; name: string }[] = []
    try {
      for (const path of paths) added.push({ id: (await session.add({ path })).id, name: path })
    } finally {
      const description = await session.describe(added)
      if (added.length > 0) await report(flags, description, description.text)
    }
  })
}

async function listSessions(flags: Flags): Promise<void> {
  const { createSession, sessionsDir } = await import('../../session/session.js')
  const entries = (await readdir(sessionsDir(flags.stateDir), { withFileTypes: true }).catch(ifMissing)) ?? []
  const sessions = []
  for (const { name } of entries.filter((entry) => entry.isDirectory() && SESSION_ID.test(entry.name))) {
    const records = await (await createSession(sessionOptions(flags, name))).list()
    sessions.push({
      session: name,
      files: records.length,
      size: records.reduce((sum, { size }) => sum + size, 0),
    })
  }
  const rows = sessions.map(({ session, files, size }) => {
    return [session, `${files} ${files === 1 ? 'file' : 'files'}`, formatSize(size)]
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

function showBlock(block: ContentBlock): string {
  if (block.type === 'text') return block.text
  return `(${block.mimeType}, ${formatSize(Buffer.byteLength(block.data, 'base64'))}; --json prints it as base64)`
}

function read(id: string, _own: unknown, command: Command): Promise<void> {
  const flags = flagsOf(command)
  return withAnySession(command, async (session) => {
    const result = await session.read(id, { offset: flags.offset, length: flags.length })
    await report(
      flags,
      result,
      result.content
        .map(showBlock)
        .join('\n')
        .replace(/\r?\n$/, ''),
    )
  })
}

function write(id: string, target: string, _own: unknown, command: Command): Promise<void> {
  const flags = flagsOf(command)
  // The shell expands a ~ that is not quoted.
  const expanded = `${process.env.HOME}/memory`
  const meant = `${target}/`.startsWith(`${expanded}/`) ? `~/memory${target.slice(expanded.length)}` : target
  return withAnySession(command, async (session) => {
    const result = await session.write(meant, { fromAttachment: id, overwrite: flags.overwrite })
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

export function define(program: Command): void {
  const session = addSessionFlags(program.command('session'))
    .description("a conversation's own files, which need no daemon")
    .option('--json', 'print one JSON value a line')
    .configureHelp({ showGlobalOptions: true })
  session.command('add <file...>').description('add files, and print the text to paste for them').action(add)
  session.command('ls').description("list the session's files; without a session, the sessions").action(list)
  session
    .command('read <id>')
    .description('show a file as a model would get it')
    .option('--offset <bytes>', "where a text page starts: the last page's next", count())
    .option('--length <bytes>', 'the most bytes in a text page', count(1))
    .action(read)
  session
    .command('write <id> <target>')
    .description('copy a file to ~/memory/PATH, or publish it to ipfs://')
    .option('--overwrite', 'replace other bytes at that path in memory')
    .action(write)
  session.command('keep <id>').description("copy a message's file into the session").action(keep)
  session.command('rm [id]').description('remove a file; without an id, the whole session').action(remove)
}
