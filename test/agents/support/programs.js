// How each agent program is pointed at the scripted model, and run: for `oneTurn`, or in a `window`.
import { anthropicMessages, geminiContent, openAiChat, openAiResponses } from '../model/apis.js'

const KEY = 'made-up-key-that-no-service-would-take'
/** Its default mode would ask a real model to judge each command. */
const CLAUDE_PERMISSIONS = ['--permission-mode', 'dontAsk', '--allowedTools', 'mcp__xmsg', 'Bash']

/**
 * `heading` is that of its set-up in docs/mcp.md. `configure` gives the variables, and the files under HOME, that
 * concern the model; the set-up is added to them. `shell` gives its shell tool with that tool's input, and
 * `loadTool` likewise the call that makes it offer one of our tools.
 */
export const PROGRAMS = {
  claude: {
    heading: 'Claude Code',
    api: anthropicMessages,
    configure: (url, project) => ({
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY },
      files: {
        // The answers to a first window's questions.
        '.claude.json': JSON.stringify({
          hasCompletedOnboarding: true,
          customApiKeyResponses: { approved: [KEY.slice(-20)] },
          projects: { [project]: { hasTrustDialogAccepted: true } },
        }),
      },
    }),
    window: (prompt) => [prompt, ...CLAUDE_PERMISSIONS],
    oneTurn: (prompt, more) => ['--print', prompt, ...more, ...CLAUDE_PERMISSIONS],
    loadTool: (name) => [/^ToolSearch$/, { query: `select:mcp__xmsg__${name}` }],
    shell: (command) => [/^Bash$/, { command }],
  },
  codex: {
    heading: 'Codex',
    api: openAiResponses,
    configure: (url, project) => ({
      env: { SCRIPTED_KEY: KEY },
      files: {
        '.codex/config.toml': [
          'model = "scripted"',
          'model_provider = "scripted"',
          '[model_providers.scripted]',
          'name = "scripted"',
          `base_url = "${url}/v1"`,
          'env_key = "SCRIPTED_KEY"',
          `[projects."${project}"]`,
          'trust_level = "trusted"',
          '',
        ].join('\n'),
      },
    }),
    window: (prompt) => [prompt],
    stopBackground: ['app-server', 'daemon', 'stop'],
    oneTurn: (prompt, more) => ['exec', '--skip-git-repo-check', ...more, prompt],
    shell: (cmd) => [/(^|\/)exec_command$/, { cmd, yield_time_ms: 30_000 }],
  },
  opencode: {
    heading: 'opencode',
    api: openAiChat,
    configure(url) {
      const scripted = {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: `${url}/v1`, apiKey: KEY },
        models: { model: { attachment: true, modalities: { input: ['text', 'image'], output: ['text'] } } },
      }
      const config = { model: 'scripted/model', provider: { scripted } }
      return { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), OPENCODE_DISABLE_MODELS_FETCH: '1' } }
    },
    oneTurn: (prompt) => ['run', prompt],
  },
  gemini: {
    heading: 'Gemini CLI',
    api: geminiContent,
    configure: (url) => ({
      env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      files: {
        '.gemini/settings.json': JSON.stringify({ security: { auth: { selectedType: 'gemini-api-key' } } }),
      },
    }),
    oneTurn: (prompt) => ['--model', 'gemini-2.5-pro', '--prompt', prompt],
  },
}
