import { mkdir, readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Command } from 'commander'
import { readSettings, settingsPath } from '../../platform/settings-file.js'
import { ifMissing } from '../../utilities/thrown.js'
import { XmsgError } from '../../wire/errors.js'
import { print } from '../caller.js'
import { serveFlags } from '../daemon/flags.js'

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url))
const UNIT = 'xmsg-attachments.service'
const FIRST_LINE =
  '# Written by `xmsg-attachments service`, which replaces it. Make changes with `systemctl --user edit`.'

/** One word of a unit file, whatever it holds. systemd would expand `%`, and end the setting at a line's end. */
function word(text: string): string {
  const escaped = text
    .replace(/["\\]/g, '\\$&')
    .replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
      Buffer.from(character).toString('hex').replace(/../g, '\\x$&'),
    )
    .replaceAll('%', '%%')
  return /^[\w/.@=:,+-]+$/.test(escaped) ? escaped : `"${escaped}"`
}

/** What this shell says about the daemon, and the settings file does not. The daemon runs in another folder. */
function variables(): [string, string][] {
  const settings = readSettings()
  const flags = serveFlags().map(({ envVar, flags }) => ({
    name: envVar!,
    isPath: /<(path|file|dir)>/.test(flags),
  }))
  return [...['XDG_STATE_HOME', 'XDG_CONFIG_HOME'].map((name) => ({ name, isPath: true })), ...flags].flatMap(
    ({ name, isPath }): [string, string][] => {
      const value = process.env[name]
      if (!value || value === settings[name]) return []
      const paths = name === 'XMSG_ATTACH_PATH_ROOT' ? value.split(',') : [value]
      return [[name, isPath ? paths.map((path) => resolve(path)).join(',') : value]]
    },
  )
}

function unit(): string {
  // systemd takes no quote or backslash in the name of the program itself, but any in an argument.
  const program = /["'\\$\p{Cc}]/u.test(process.execPath) ? ['/bin/sh', '-c', 'exec "$0" "$@"'] : []
  const command = [...program, process.execPath, MAIN, 'serve'].map((text) =>
    word(text).replaceAll('$', '$$$$'),
  )
  return [
    FIRST_LINE,
    '[Unit]',
    'Description=xmsg-attachments daemon',
    '',
    '[Service]',
    `ExecStart=${command.join(' ')}`,
    'ExecReload=/bin/sh -c "kill -HUP $MAINPID"',
    ...variables().map(([name, value]) => `Environment=${word(`${name}=${value}`)}`),
    'Restart=on-failure',
    'RestartSec=2',
    '# Exit 2 is a bad flag, which a restart does not cure.',
    'RestartPreventExitStatus=2',
    '',
    '[Install]',
    'WantedBy=default.target',
  ].join('\n')
}

async function install(force: boolean): Promise<void> {
  const { writeWholeFile } = await import('../../platform/whole-file.js')
  const path = resolve(dirname(dirname(settingsPath())), 'systemd', 'user', UNIT)
  const earlier = await readFile(path, 'utf8').catch(ifMissing)
  if (earlier !== undefined && !earlier.startsWith(FIRST_LINE) && !force)
    throw new XmsgError('conflict', `${path} was not written by this command; move it away, or add --force`)
  await mkdir(dirname(path), { recursive: true })
  await writeWholeFile(path, `${unit()}\n`, { replace: true, mode: 0o644 })
  await print(
    [
      `Wrote ${path}. To start it, now and after each boot:`,
      '  systemctl --user daemon-reload',
      `  systemctl --user enable --now ${UNIT}`,
      '  loginctl enable-linger',
    ].join('\n'),
  )
}

export function define(program: Command): void {
  program
    .command('service')
    .description('print a systemd user unit that runs the daemon')
    .option('--install', "write it to the user's units instead")
    .option('--force', 'with --install, replace a unit that this command did not write')
    .action(({ install: installs, force = false }: { install?: boolean; force?: boolean }) =>
      installs ? install(force) : print(unit()),
    )
}
