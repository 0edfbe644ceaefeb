import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { sandbox, until } from '../support/daemon.js'

const HERE = fileURLToPath(new URL('.', import.meta.url))
const daemon = (fault) => `env NODE_V8_COVERAGE= '${process.execPath}' faulty-daemon.js serve ${fault}`

/** A running process's parent; undefined once it has ended. */
function parentOf(pid) {
  try {
    return /\) [^Z] (\d+) /.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))?.[1]
  } catch {
    return undefined
  }
}

/** Starts the command in this folder, with a temporary folder that the test can look into. */
function conformance(t, args, env) {
  const box = sandbox(t)
  const tmp = join(box.dir, 't')
  mkdirSync(tmp)
  const running = box.start(['conformance', ...args], {
    cwd: HERE,
    env: { TMPDIR: tmp, NOTES: box.dir, ...env },
  })
  const note = (name) => existsSync(join(box.dir, name)) && readFileSync(join(box.dir, name), 'utf8').trim()
  return Object.assign(running, { tmp, note })
}

t.jobs = 2

t.test('a failure shows the request, the expected answer and the actual one', async (t) => {
  const only = 'a stranger may not read|sender and recipient may read|by hash'
  const run = conformance(t, [
    '--start',
    daemon('stranger-reads'),
    '--profile',
    'baseline',
    '--only',
    only,
    '--timeout',
    '60',
  ])
  const { code, stdout } = await run.exited
  t.equal(code, 1)
  t.match(stdout, /^1\.\.2\nok 1 - baseline access: sender and recipient may read\nnot ok 2 - /m)
  t.match(stdout, /^ {2}transport: "agent.sock"\n {2}request: \{"action":"read_attachment",/m)
  t.match(stdout, /^ {2}expected: \{"error":"denied"\}\n {2}actual: .*"data":"Meet at noon.\\n"/m)
  t.match(stdout, /\n# 1 passed, 1 failed\n$/)
  t.strictSame(readdirSync(run.tmp), [])
})

t.test('the daemon inherits no way to the user’s own', async (t) => {
  const inherited = {
    XMSG_MAX_BODY: '1',
    XMSG_HTTP_SOCK: 'own.sock',
    XDG_CONFIG_DIRS: 'own',
    RUST_LOG: 'debug',
  }
  const run = conformance(
    t,
    ['--start', '{ env; echo "CWD=$(pwd)"; } > "$NOTES/env"', '--only', 'stranger may not'],
    inherited,
  )
  await run.exited
  const env = Object.fromEntries(
    run
      .note('env')
      .split('\n')
      .map((line) => line.split(/=(.*)/, 2)),
  )
  for (const name of ['CWD', 'HOME', 'XDG_RUNTIME_DIR', 'XDG_STATE_HOME', 'XMSG_HTTP_SOCK', 'XMSG_DB_PATH']) {
    t.ok(env[name].startsWith(`${run.tmp}/`), name)
  }
  t.strictSame([env.XMSG_MAX_BODY, env.XDG_CONFIG_DIRS, env.RUST_LOG], [undefined, undefined, 'debug'])
})

t.test('a daemon that ends at its start is reported with its output', async (t) => {
  const run = conformance(t, ['--start', 'echo no such flag >&2; exit 3'])
  const { code, stdout } = await run.exited
  t.equal(code, 1)
  t.match(stdout, /the daemon ended \(exit code 3\) before it listened on .*agent.sock/)
  t.match(stdout, /no such flag.*\nBail out! The daemon does not start.\n$/)
  t.strictSame(readdirSync(run.tmp), [])
})

const STUBBORN = `trap '' TERM INT; sleep 600 & echo $! > "$NOTES/pid"; wait`

t.test('a daemon that never listens is given up, and its children are ended', async (t) => {
  const run = conformance(t, ['--start', STUBBORN, '--timeout', '2'])
  const { code, stdout } = await run.exited
  t.equal(code, 1)
  t.match(stdout, /did not listen on .*agent.sock within 2 s.*\nBail out!/)
  t.notOk(parentOf(run.note('pid')))
  t.strictSame(readdirSync(run.tmp), [])
})

t.test('a daemon that dies fails one case, and is replaced', async (t) => {
  const run = conformance(t, [
    '--start',
    daemon('dies'),
    '--only',
    'an unknown upload cannot|a name loses',
    '--timeout',
    '60',
  ])
  const { code, stdout } = await run.exited
  t.equal(code, 1)
  t.match(stdout, /^not ok 1 .*\n.*\n.*closed agent.sock without an answer/m)
  t.match(stdout, /the daemon ended \(exit code 7\)[^]*cannot go on[^]*^ok 2 /m)
})

t.test('a daemon that hangs fails one case, and is replaced', async (t) => {
  const run = conformance(t, ['--start', daemon('hangs'), '--only', 'an unknown upload cannot|a name loses'])
  const { code, stdout } = await run.exited
  t.equal(code, 1)
  t.match(stdout, /^not ok 1 .*\n.*\n.*did not finish answering within 10 s[^]*"upload":"up"[^]*^ok 2 /m)
  t.strictSame(readdirSync(run.tmp), [])
})

t.test('an interrupt leaves no process and no folder', async (t) => {
  const start = `echo $$ > "$NOTES/pid"; exec ${daemon('hangs')}`
  const run = conformance(t, [
    '--start',
    start,
    '--only',
    'a stranger may not read|an unknown upload cannot',
    '--timeout',
    '60',
  ])
  await until('the first case', () => run.stdout.includes('\nok 1 '), 60_000)
  const { pid } = run.child
  const children = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && parentOf(name) === String(pid))
  t.ok(children.includes(run.note('pid')) && children.length > 1, 'the daemon and the actors are running')
  t.equal((await run.stop('SIGINT')).code, 130)
  await until('the processes to end', () => !children.some(parentOf))
  t.strictSame(readdirSync(run.tmp), [])
})

t.test('running no case is a failure', async (t) => {
  const { code, stdout } = await conformance(t, ['--only', 'no case has this title']).exited
  t.equal(code, 1)
  t.match(stdout, 'Bail out! No case matches')
})

t.test('a wrong call exits 2', async (t) => {
  for (const [flag, value] of [
    ['--only', '('],
    ['--profile', 'all'],
    ['--start', ' '],
  ]) {
    t.match(await conformance(t, [flag, value]).exited, { code: 2, stderr: flag })
  }
})
