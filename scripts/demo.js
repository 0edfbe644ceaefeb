// Sends a file from alice to bob through a private daemon, with the real commands: npm run demo -- [FILE [PATTERN]]
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { createReadStream, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

const CLI = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url))

// With a HOME of its own and no variable that names a daemon, the demo can't touch one that is in real use.
const dir = mkdtempSync(join(tmpdir(), 'xmsg-demo-'))
const { PATH, LD_LIBRARY_PATH, XMSG_PLATFORM } = process.env
const env = { PATH, LD_LIBRARY_PATH, XMSG_PLATFORM, HOME: dir, XDG_RUNTIME_DIR: dir }
const running = new Map()
let interrupted = false

function start(comment, args) {
  if (interrupted) throw new Error('interrupted')
  const words = args.map((arg) => (/^[\w./-]+$/.test(arg) ? arg : `'${arg.replaceAll("'", "'\\''")}'`))
  console.log(`\n# ${comment}\n$ xmsg-attachments ${words.join(' ')}`)
  const child = spawn(process.execPath, [CLI, ...args], { cwd: dir, env, stdio: ['ignore', 'pipe', 'pipe'] })
  running.set(child, once(child, 'close'))
  return child
}

/** Shows a command, runs it, and shows and returns what it printed. */
async function run(comment, args, expectedCode = 0) {
  const child = start(comment, args)
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    running.get(child),
  ])
  console.log((stdout + stderr).trimEnd())
  if (code !== expectedCode) throw new Error(`${args[0]} ended with ${code}, not ${expectedCode}`)
  return stdout + stderr
}

async function serve() {
  const daemon = start('A private daemon starts.', ['serve', '--max-attachment-bytes', '2GiB'])
  const log = text(daemon.stderr)
  let printed = ''
  for await (const chunk of daemon.stdout.iterator({ destroyOnReturn: false })) {
    printed += chunk
    if (/^XMSG_HTTP_SOCK=.*\n/m.test(printed)) return console.log(printed.trimEnd())
  }
  throw new Error(`the daemon did not start\n${await log}`)
}

async function sha256(path) {
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(resolve(dir, path))) hash.update(chunk)
  return hash.digest('hex')
}

function fileToSend(given) {
  // npm runs a script in the package's folder, and keeps the user's in INIT_CWD.
  if (given) return resolve(process.env.INIT_CWD ?? '.', given)
  const line = (_, n) =>
    n === 61_803 ? 'FAILED test_rounding: expected 0.3, got 0.30000000000000004' : `ok test_${n}`
  writeFileSync(join(dir, 'build.log'), `${Array.from({ length: 100_000 }, line).join('\n')}\n`)
  return 'build.log'
}

async function demo(file, pattern) {
  await serve()
  await run('bob gets an address by using his label.', ['who', '--as', 'bob'])
  const sent = await run('alice sends him the file.', [
    'send',
    'bob',
    file,
    '-m',
    'Have a look.',
    '--as',
    'alice',
  ])
  const [, id] = /^sent (\w+)/m.exec(sent)
  const envelope = await run('The envelope carries a reference, not the bytes.', ['inbox', '--as', 'bob'])
  const [, fileId] = / sha256=(\w{64});/.exec(envelope)
  const ask = (question, ...args) => ['session', question, fileId.slice(0, 12), ...args, '--as', 'bob']
  await run('bob asks what is in it, as a model would, without knowing what to look for.', ask('overview'))
  if (pattern) await run('bob searches it, and gets only the lines that match.', ask('search', pattern))
  await run('bob asks for the bytes.', ['get', id, '0', '-o', 'copy', '--as', 'bob'])

  const [original, copy] = [await sha256(file), await sha256('copy')]
  console.log(`\n# The two files' SHA-256.\n${original}  alice's\n${copy}  bob's`)
  if (original !== copy) throw new Error('the copy differs from the original')

  const refusal = await run(
    'carol knows the id, but is no party.',
    ['get', id, '0', '-o', '-', '--as', 'carol'],
    1,
  )
  if (!refusal.includes('denied')) throw new Error('carol was not denied')
}

function stopAll() {
  for (const child of running.keys()) child.kill()
  return Promise.allSettled(running.values())
}

// After a signal or a closed pipe the step that is under way fails, and the clean-up below runs.
function interrupt() {
  interrupted = true
  void stopAll()
}
process.on('SIGINT', interrupt).on('SIGTERM', interrupt).stdout.on('error', interrupt)

try {
  await demo(fileToSend(process.argv[2]), process.argv[3])
  console.log('\nThe file arrived whole, and a stranger could not read it.')
} catch (error) {
  console.error(`\nThe demo failed: ${error.message}`)
  process.exitCode = 1
} finally {
  await stopAll()
  rmSync(dir, { recursive: true, force: true })
}
