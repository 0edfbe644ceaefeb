// One user's machine: a private HOME in which agent programs are set up and run.
import assert from 'node:assert/strict'
import { appendFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { commands } from '../../support/commands.js'
import { sandbox, until } from '../../support/daemon.js'
import { stopStartedDaemon } from '../../support/started-daemon.js'
import { PATIENCE_MS, startModel } from '../model/scripted-model.js'
import { agentOf } from './agent.js'
import { PROGRAMS } from './programs.js'
import { documentedSetUp } from './set-up.js'

/** Empty once the process has ended. */
function commandLine(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').join(' ').trim()
  } catch {
    return ''
  }
}

/** The command lines of our own processes. The PID namespace holds no one else's. */
export function ourProcesses() {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => /cli\/main\.js (.*)/.exec(commandLine(pid))?.[1] ?? [])
}

export function newUser(t) {
  const box = sandbox(t)
  // As on most desktops.
  delete box.env.XDG_STATE_HOME
  const project = join(box.dir, 'project')
  mkdirSync(project)

  function append(file, text) {
    mkdirSync(dirname(join(box.dir, file)), { recursive: true })
    appendFileSync(join(box.dir, file), text)
  }
  // Codex runs commands in a login shell, which would lose PATH.
  append('.profile', `export PATH="${box.env.PATH}"\n`)

  /** Points a program at a scripted model, and sets it up: by default as the docs say. */
  async function setUp(name, { command, file, text } = documentedSetUp(name)) {
    const program = PROGRAMS[name]
    const model = await startModel(t, program.api)
    const { env, files = {} } = program.configure(model.url, project)
    const launch = (executable, args) => box.launch(executable, args, { env, cwd: project })
    for (const entry of Object.entries(files)) append(...entry)
    if (file) append(file, text)
    else {
      const { code, stderr } = await launch('sh', ['-ec', command]).exited
      assert.equal(code, 0, stderr)
    }

    /** Runs the program for one turn, which lasts until `quit`. `more` follows the arguments that it needs. */
    function open(...more) {
      const side = model.converse(() => {
        assert.equal(running.child.exitCode, null, `${name} ended: ${running.stdout}${running.stderr}`)
      })
      const running = launch(name, program.oneTurn(side.prompt, more))
      async function quit() {
        await side.endTurn()
        const { code, stderr } = await running.exited
        assert.equal(code, 0, stderr)
      }
      return { ...agentOf(program, side), quit }
    }

    /** Runs the program as a user does, in a terminal. */
    async function openWindow(...more) {
      const side = model.converse(() => {})
      async function tmux(...args) {
        const { code, stdout, stderr } = await launch('tmux', ['-S', join(box.dir, 'tmux.sock'), ...args])
          .exited
        assert.equal(code, 0, stderr)
        return stdout
      }
      await tmux('new-session', '-d', '-x', '160', '-y', '50', name, ...program.window(side.prompt), ...more)
      const screen = () => tmux('capture-pane', '-p')
      async function type(line) {
        await tmux('send-keys', '-l', line)
        await until('the line to show', async () => (await screen()).includes(line), PATIENCE_MS)
        await tmux('send-keys', 'Enter')
      }
      async function closeWindow() {
        const pid = Number(await tmux('display-message', '-p', '#{pane_pid}'))
        await tmux('kill-server')
        // tmux does not wait for the program, which still saves its state.
        await until(`${name} to end`, () => commandLine(pid) === '', PATIENCE_MS)
        if (program.stopBackground) await launch(name, program.stopBackground).exited
      }
      // A window that waits in vain is usually asking its user something.
      t.teardown(() => t.passing() || screen().then(console.error, () => {}))
      return { ...agentOf(program, side), screen, type, closeWindow }
    }
    return { open, openWindow, launch }
  }

  /** Once the programs have quit, their servers end by themselves; the daemon would after ten minutes. */
  async function leave() {
    await until('the MCP servers to end', () => ourProcesses().every((line) => line.startsWith('serve')))
    t.strictSame(ourProcesses(), ['serve --on-demand'], 'one daemon outlives the programs')
    await stopStartedDaemon(join(box.dir, '.local/state/xmsg-attachments/host.db'))
    t.strictSame(ourProcesses(), [], 'nothing is left running')
  }

  return { ...commands(box), box, project, append, setUp, leave }
}
