// The agent programs' pinned copies, in a folder of their own outside the package.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

/** `executable` is under node_modules. No install script is run, so it names the binary that one would link. */
export const PINNED = {
  claude: {
    package: '@anthropic-ai/claude-code',
    version: '2.1.358',
    executable: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
  },
  codex: { package: '@openai/codex', version: '0.177.3', executable: '@openai/codex/bin/codex.js' },
  opencode: {
    package: 'opencode-ai',
    version: '1.19.5',
    executable: `opencode-linux-${process.arch}/bin/opencode`,
  },
  gemini: {
    package: '@google/gemini-cli',
    version: '0.72.0',
    executable: '@google/gemini-cli/bundle/gemini.js',
  },
}

/** Installs those of the programs that are missing. Gives the folder of all, and each one's folder for PATH. */
export function install(names) {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache')
  const given = process.env.AGENT_PROGRAMS_DIR || join(cache, 'xmsg-attachments-agent-programs')
  mkdirSync(given, { recursive: true })
  const root = realpathSync(given)

  const binFolders = names.map((name) => {
    const { package: spec, version, executable } = PINNED[name]
    const folder = join(root, `${name}-${version}`)
    const bin = join(folder, 'bin')
    // The link is made last, so an install that was cut short is done again.
    if (existsSync(join(bin, name))) return bin
    rmSync(folder, { recursive: true, force: true })
    const quietly = ['--ignore-scripts', '--no-package-lock', '--no-audit', '--no-fund']
    execFileSync('npm', ['install', '--prefix', folder, ...quietly, `${spec}@${version}`], {
      stdio: 'inherit',
    })
    mkdirSync(bin)
    symlinkSync(realpathSync(join(folder, 'node_modules', executable)), join(bin, name))
    return bin
  })
  return { root, binFolders }
}
