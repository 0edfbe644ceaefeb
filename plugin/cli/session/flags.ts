// The flags that `mcp` and `session` share.
import { type Command, InvalidArgumentError, Option } from 'commander'
import { sessionFromEnvironment } from '../../client/identity/session-variables.js'
import { checkSessionId } from '../../session/arguments.js'
import { DEFAULT_KUBO_API, parseGrant } from '../../session/ipfs.js'
import type { SessionOptions } from '../../session/types.js'
import { messageOf } from '../../utilities/thrown.js'
import { repeated, secretsOption } from '../values.js'

export interface SessionFlags {
  as?: string
  session?: string
  stateDir?: string
  memoryDir?: string
  workspaceMount?: string
  images: boolean
  allowPublish?: boolean
  kuboApi: string
  attachPathRoot?: string[]
  secrets?: SessionOptions['secrets']
}

function parseOrigin(kuboApi: string): string {
  try {
    return parseGrant({ kuboApi }).kuboApi
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`)
  }
}

export function addSessionFlags(command: Command): Command {
  return command
    .addOption(new Option('--as <label>', 'who to be to the daemon').env('XMSG_AS'))
    .option('--session <id>', "the conversation's id (default: $XMSG_SESSION, else the agent program's)")
    .option(
      '--state-dir <dir>',
      'where sessions and identities are (default: $XDG_STATE_HOME/xmsg-attachments)',
    )
    .option(
      '--memory-dir <dir>',
      'the folder that ~/memory/ stands for (default: memory in the state folder)',
    )
    .option('--workspace-mount <path>', 'where a sandbox sees the memory folder')
    .option('--no-images', 'summarise images, for a model that does not accept them')
    .option('--allow-publish', "allow writing to ipfs://, which is public and can't be taken back")
    .option('--kubo-api <url>', "the origin of Kubo's RPC API", parseOrigin, DEFAULT_KUBO_API)
    .option('--attach-path-root <dir>', 'take files by path only from this folder (repeatable)', repeated)
    .addOption(secretsOption())
}

/** A malformed id is a wrong call. */
export function checkedSessionId(command: Command, id: string | undefined): string | undefined {
  try {
    return id === undefined ? undefined : checkSessionId(id)
  } catch (error) {
    return command.error(`error: ${messageOf(error)}`)
  }
}

/** The session that the flag or a variable names, if any. */
export function namedSession(command: Command): string | undefined {
  return checkedSessionId(
    command,
    command.optsWithGlobals<SessionFlags>().session ?? sessionFromEnvironment(),
  )
}

export function sessionSettings(flags: SessionFlags): Omit<SessionOptions, 'sessionId'> {
  const { stateDir, memoryDir, workspaceMount, images, allowPublish, kuboApi, secrets } = flags
  const publish = allowPublish ? { kuboApi } : undefined
  return { stateDir, memoryDir, workspaceMount, acceptsImages: images, publish, secrets }
}

export function sessionOptions(flags: SessionFlags, sessionId: string): SessionOptions {
  return { ...sessionSettings(flags), sessionId }
}
