import { setFlagsFromString } from 'node:v8'
import { type Command, Option } from 'commander'
import { type LimitFlags, MIN_RESULT_BYTES } from '../../mcp/calls/limits.js'
import { warn } from '../caller.js'
import { addSessionFlags, checkedSessionId, type SessionFlags, sessionSettings } from '../session/flags.js'
import { byteSize } from '../values.js'

/** Room for a thumbnail. */
const MIN_IMAGE_BYTES = 16 * 1024

interface McpFlags extends SessionFlags, LimitFlags {
  startDaemon?: boolean
  wake?: boolean
}

async function ensureDaemon(): Promise<void> {
  await (await import('../daemon/start.js')).ensureDaemon()
}

export function define(program: Command): void {
  addSessionFlags(program.command('mcp'))
    .description('give a model messages and files as MCP tools, on stdio')
    .option('--start-daemon', 'start a daemon when none answers')
    .option('--wake', 'start a turn in an idle Claude Code or Codex when a message is queued')
    .addOption(
      new Option(
        '--max-result-bytes <size>',
        'the most text in a result (default: an excerpt of 32000, less for a program that cuts results)',
      )
        .env('XMSG_MAX_RESULT_BYTES')
        .argParser(byteSize(MIN_RESULT_BYTES)),
    )
    .addOption(
      new Option('--max-image-bytes <size>', 'the largest picture in a result; a larger one is scaled down')
        .env('XMSG_MAX_IMAGE_BYTES')
        .argParser(byteSize(MIN_IMAGE_BYTES)),
    )
    .action(async (flags: McpFlags, command: Command) => {
      const { XMSG_TOKEN, XMSG_SESSION, CLAUDE_CODE_SESSION_ID } = process.env
      const as = flags.as || undefined
      if (as && XMSG_TOKEN) command.error('error: XMSG_TOKEN says who you are, so leave out --as and XMSG_AS')
      const flag = checkedSessionId(command, flags.session)
      const variable = flag ?? checkedSessionId(command, XMSG_SESSION || undefined)
      const claudeCode = variable ?? checkedSessionId(command, CLAUDE_CODE_SESSION_ID || undefined)
      // Once a flag has been set, Node has to compile its own modules anew, and this is the largest that is to come.
      await import('node:crypto')
      // A search makes short-lived strings, for which the young heap would grow by 50 MiB and be no faster.
      setFlagsFromString('--semi-space-growth-factor=1')
      const { serveMcp } = await import('../../mcp/server.js')
      await serveMcp({
        version: program.version() ?? '',
        as,
        hasFixedAddress: Boolean(as ?? XMSG_TOKEN),
        sessionIds: { flag, variable, claudeCode },
        session: sessionSettings(flags),
        policy: { roots: flags.attachPathRoot },
        maxResultBytes: flags.maxResultBytes,
        maxImageBytes: flags.maxImageBytes,
        ensureDaemon: flags.startDaemon ? ensureDaemon : undefined,
        wake: flags.wake,
        warn,
      })
    })
}
