// The agent programs whose habits the server knows.
export type Program = 'claude-code' | 'codex' | 'opencode' | 'gemini'

const PROGRAMS: Program[] = ['claude-code', 'codex', 'opencode', 'gemini']

/** The program behind an MCP client's name, such as `codex-mcp-client`. */
export function programOf(clientName = ''): Program | undefined {
  return PROGRAMS.find((program) => clientName.toLowerCase().startsWith(program))
}
