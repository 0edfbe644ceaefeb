/**
 * The conversation that a command's shell belongs to. With both programs' variables set, one runs inside the
 * other, and that is taken to be Codex.
 */
export function sessionFromEnvironment(): string | undefined {
  const { XMSG_SESSION, CODEX_THREAD_ID, CLAUDE_CODE_SESSION_ID } = process.env
  return XMSG_SESSION || CODEX_THREAD_ID || CLAUDE_CODE_SESSION_ID || undefined
}
