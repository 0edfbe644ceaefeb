// Runs a command where it can reach no real service, and where all that it starts ends with it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { CLI } from '../../support/daemon.js'

const PROJECT = fileURLToPath(new URL('../../..', import.meta.url))
const SCRIPT = fileURLToPath(new URL('isolate.sh', import.meta.url))
const NAMESPACES = ['--user', '--map-root-user', '--net', '--mount', '--pid', '--mount-proc', '--kill-child']

/** `programs` is what `install` gave; they come first on PATH, and no variable is inherited. Gives the exit code. */
export async function runIsolated(programs, command) {
  const scratch = mkdtempSync(join(tmpdir(), 'xa-agents-'))
  mkdirSync(join(scratch, 'bin'))
  symlinkSync(process.execPath, join(scratch, 'bin', 'node'))
  writeFileSync(join(scratch, 'bin', 'xmsg-attachments'), `#!/bin/sh\nexec node "${CLI}" "$@"\n`, {
    mode: 0o755,
  })

  const path = [...programs.binFolders, '/tmp/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin']
  const kept = [PROJECT, join(PROJECT, 'node_modules'), dirname(dirname(process.execPath)), programs.root]
  const args = [
    ...NAMESPACES,
    'sh',
    SCRIPT,
    scratch,
    ...kept.map((dir) => realpathSync(dir)),
    '--',
    ...command,
  ]
  const child = spawn('unshare', args, { env: { PATH: path.join(':'), HOME: '/tmp' }, stdio: 'inherit' })
  // The first process of a PID namespace ignores other signals.
  const kill = () => child.kill('SIGKILL')
  process.on('SIGINT', kill).on('SIGTERM', kill)
  const [code] = await once(child, 'exit')
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 })
  return code ?? 1
}
