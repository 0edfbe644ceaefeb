import { readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { marked } from 'marked'
import t from 'tap'
import { CLI, sandbox, until } from '../support/daemon.js'

const read = (page) => readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8')
const blocksOf = (page) => marked.lexer(read(page)).filter((token) => token.type === 'code')

/** A pattern for what a guide shows under a command. `…` stands for any text. */
function patternOf(shown) {
  const parts = shown.split('…').map((part) => part.trim().replaceAll(/[^\w\s]/g, '\\$&'))
  return new RegExp(`^\\s*${parts.join('.*')}\\s*$`, 's')
}

/** Gives a function that types one command into a shell, and waits until it has ended or its daemon listens. */
function openShell(t) {
  const box = sandbox(t)
  symlinkSync(CLI, join(box.dir, 'xmsg-attachments'))
  symlinkSync(fileURLToPath(new URL('../../fixtures', import.meta.url)), join(box.dir, 'fixtures'))
  const env = { PATH: [box.dir, dirname(process.execPath), process.env.PATH].join(':') }
  const shell = box.launch('bash', ['-o', 'pipefail'], { env, keepStdin: true })
  shell.child.stdin.write(`trap 'kill $(jobs -p); wait' EXIT\n`)

  return async (command) => {
    const start = shell.stdout.length
    const printed = () => shell.stdout.slice(start)
    shell.child.stdin.write(`${command}\necho "[exit $?]"\n`)
    const ended = await until(command, () => /\[exit (\d+)\]\n/.exec(printed()), 120_000)
    if (command.endsWith('&')) await until('the daemon to listen', () => /HTTP_SOCK=.*\n/.test(printed()))
    return { code: Number(ended[1]), stdout: printed().slice(0, ended.index), stderr: shell.stderr }
  }
}

for (const guide of ['agent-guide.md', 'owner-guide.md', 'developer-guide.md']) {
  t.test(`the commands of ${guide} run as written, and print what it shows`, async (t) => {
    const type = openShell(t)
    for (const { lang, text } of blocksOf(guide)) {
      if (lang !== 'console') {
        t.ok(read('mcp.md').includes(text), `test/agents runs this set-up in the real program: ${text}`)
        continue
      }
      for (const step of text.split(/^\$ /m).slice(1)) {
        const [command, shown] = `${step}\n`.split(/\n(.*)/s)
        const { code, stdout, stderr } = await type(command)
        t.equal(code, 0, command, { stderr })
        if (shown.trim()) t.match(stdout, patternOf(shown), 'prints what is shown')
      }
    }
    t.ok(t.counts.pass > 0, 'the guide has commands')
  })
}
