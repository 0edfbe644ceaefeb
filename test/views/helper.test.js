import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { Helper } from '../../dist/views/helper/index.js'
import { sandbox, until } from '../support/daemon.js'

const JOBS = new URL('../support/helper-jobs.js', import.meta.url)
const HELPER = new URL('../../dist/views/helper/index.js', import.meta.url)
const MIB = 2 ** 20

const box = sandbox(t)
const helper = new Helper()
const call = helper.callerOf(JOBS)

/** An orphan that has ended stays a zombie where nothing reaps it, as in some containers. */
function hasEnded(pid) {
  try {
    return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'))
  } catch {
    return true
  }
}

const spinningPid = (file) =>
  until('the job to spin', () => existsSync(file) && Number(readFileSync(file, 'utf8')))

/** Starts a program in which `call` and `other` run jobs, each in a helper of its own. */
function startParent(code) {
  const script = `import { Helper } from '${HELPER}'
    const [call, other] = [new Helper(), new Helper()].map((helper) => helper.callerOf(new URL('${JOBS}')))
    ${code}`
  return box.launch(process.execPath, ['--input-type=module', '-e', script], {
    env: { XMSG_TOKEN: 'xmsg_made_up' },
  })
}

t.test('a job runs in another process, which is used again', async (t) => {
  const value = { bytes: Buffer.from('abc'), list: [1, undefined] }
  t.strictSame(await call('echo', value), value)
  const pid = await call('pid')
  t.not(pid, process.pid)
  t.equal(await call('pid'), pid)
})

t.test("a file's fault is told from the caller's and from the machine's", async (t) => {
  await t.rejects(call('fail', 'unreadable'), { name: 'Unreadable', message: 'It is locked.' })
  await t.rejects(call('fail', 'other'), {
    name: 'Unreadable',
    message: /damaged.*\(no table of contents\)\.$/,
  })
  await t.rejects(call('fail', 'refusal'), { name: 'XmsgError', code: 'bad_request', detail: 'no such page' })
  await t.rejects(call('fail', 'disk'), { name: 'XmsgError', code: 'storage_full' })
  await t.rejects(helper.callerOf(new URL('missing.js', JOBS))('job'), {
    name: 'XmsgError',
    code: 'internal',
  })
})

t.test('memory is capped at 1 GiB, also for WebAssembly', async (t) => {
  t.equal(await call('growWasm', 1023), 64 * MIB)
  await t.rejects(call('growWasm', 16_384), { name: 'Unreadable', message: /1 GiB of memory/ })
  await t.rejects(call('allocate', 1024 * MIB), { name: 'Unreadable', message: /1 GiB of memory/ })
})

t.test('a helper that has grown, or whose parser broke down, is replaced', async (t) => {
  const grown = await call('hold', 260 * MIB)
  await until('the grown helper to end', () => hasEnded(grown))
  const broken = await call('pid')
  await t.rejects(call('fail', 'trap'), { name: 'Unreadable', message: /crashes its parser/ })
  await until('the broken helper to end', () => hasEnded(broken))
})

t.test('a crash fails only its own job', async (t) => {
  await t.rejects(call('die', 'SIGABRT'), { name: 'Unreadable', message: /crashes its parser \(SIGABRT\)/ })
  await t.rejects(call('quit'), { name: 'XmsgError', code: 'unavailable', detail: /exit status 3/ })
  t.equal(await call('echo', 1), 1)
})

t.test('a crash before the parser is loaded is not blamed on the file', async (t) => {
  const module = new URL("data:text/javascript,process.kill(process.pid, 'SIGTRAP')")
  await t.rejects(helper.callerOf(module)('job'), { code: 'unavailable', detail: /SIGTRAP as it started/ })
})

t.test('most of the 1 GiB is left for the work, whatever this Node maps for itself', async (t) => {
  t.equal(await new Helper().callerOf(JOBS)('allocate', 900 * MIB), 900 * MIB)
})

t.test('a cancel kills a job that is running, and drops one that is waiting', async (t) => {
  const cancel = new AbortController()
  const [running, waiting] = ['running', 'waiting'].map((name) => join(box.dir, name))
  const jobs = [running, waiting].map((file) => helper.callerOf(JOBS, cancel.signal)('spin', file))
  const pid = await spinningPid(running)
  cancel.abort()
  await Promise.all(jobs.map((job) => t.rejects(job, { name: 'AbortError' })))
  t.strictSame([hasEnded(pid), existsSync(waiting), await call('echo', 1)], [true, false, 1])
})

t.test('a job that spins is stopped at its time limit', async (t) => {
  const spinning = new Helper(0.5).callerOf(JOBS)('spin', join(box.dir, 'stopped'))
  await t.rejects(spinning, { name: 'Unreadable', message: /more than 0.5 s/ })
})

t.test('other jobs are answered while one spins, and kill -9 of the parent ends its helpers', async (t) => {
  const file = join(box.dir, 'orphaned')
  const parent = startParent(`call('spin', '${file}'); console.log(await other('pid'))`)
  const spinning = await spinningPid(file)
  const idle = Number(await until('the other job', () => parent.stdout))
  t.notOk(hasEnded(spinning))
  await parent.stop('SIGKILL')
  await until('both helpers to end', () => hasEnded(spinning) && hasEnded(idle))
})

t.test('a helper gets no token, and does not keep its parent alive', async (t) => {
  const parent = startParent(`console.log(await call('variable', 'XMSG_TOKEN'), await call('pid'))`)
  const { code, stdout } = await parent.exited
  const [token, pid] = stdout.trim().split(' ')
  t.strictSame([code, token], [0, 'undefined'])
  await until('the helper to end', () => hasEnded(pid))
})

t.test('jobs take turns in order, also after a failure', async (t) => {
  const jobs = [call('step', 'a'), call('fail', 'unreadable'), call('step', 'b')]
  const [, , last] = await Promise.allSettled(jobs)
  t.strictSame(last.value, ['a begins', 'a ends', 'b begins', 'b ends'])
})
