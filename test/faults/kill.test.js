// Each round starts a daemon, holds it to what the last one acknowledged, loads it, and kills it.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { sandbox } from '../support/daemon.js'
import { totals } from '../support/store.js'
import { must, openHarness } from '../support/wire.js'
import { Job } from './kill-jobs.js'
import { clockAhead, draws, LONG, SEED } from './support.js'

const ROUNDS = LONG ? 200 : 6
const WORKERS = 6
/** All of a round's messages fit in one queue. */
const JOBS_A_WORKER = 16
// The clock gains an hour as each round's load begins. So all that a round made is there for the next to check,
// and the sweeps that run under the load have earlier rounds' files to take.
const FLAGS = ['--reply-ttl=150m', '--idempotency-ttl=90m', '--gc-interval=0.02', '--max-body=1MiB']

t.setTimeout(ROUNDS * 30_000)
const box = sandbox(t)
const reclaims = {}

async function start(round) {
  const daemon = await box.serve(FLAGS, { env: clockAhead(round) })
  const harness = await openHarness(box.sockets)
  const actors = { box, daemon, harness, progressed() {} }
  for (const name of ['alice', 'bob']) {
    actors[name] = await harness.join(name, reclaims[name])
    reclaims[name] = actors[name].reclaim
  }
  return actors
}

async function drainQueues({ harness }) {
  const delivered = []
  for (let frame; (frame = await harness.call('poll', { wait: 0 })).action === 'deliver';) {
    const { session, message_id, text } = frame
    must(await harness.call('ack', { session, message_id }))
    delivered.push(`${text} to ${session} as ${message_id}`)
  }
  return delivered.sort()
}

/** Gives the jobs that had begun by the time of the kill. */
async function loadAndKill(actors, round) {
  const { message_id: original } = must(await actors.alice.send('bob', []))
  await drainQueues(actors)
  const draw = draws(`kill ${round}`)
  let [answersLeft, killed] = [1 + draw(60), false]
  const kill = async () => {
    await sleep(draw(10))
    killed = true
    actors.daemon.child.kill('SIGKILL')
  }
  const counting = { ...actors, progressed: () => --answersLeft === 0 && kill() }

  const jobs = []
  const work = async (_, worker) => {
    const drawJob = draws(`jobs ${round} ${worker}`)
    for (let n = 0; n < JOBS_A_WORKER && !killed; n++) {
      const job = new Job(`job ${round}.${worker}.${n}`, drawJob, original)
      jobs.push(job)
      await job.run(counting).catch((error) => {
        const lostConnection = /^E[A-Z]+$/.test(error.code) || error.message === 'the connection closed'
        if (!killed || !lostConnection) throw error
      })
    }
  }
  actors.daemon.child.kill('SIGUSR2')
  await Promise.all(Array.from({ length: WORKERS }, work))
  const { signal, stderr } = await actors.daemon.exited
  assert.equal(signal, 'SIGKILL', stderr)
  assert.doesNotMatch(stderr, /failed/)
  return jobs
}

t.test(`${ROUNDS} kills, seed ${SEED}`, { timeout: ROUNDS * 30_000 }, async (t) => {
  const seen = { jobs: 0, cutUploads: 0, unansweredSends: 0, revokes: 0 }
  let actors = await start(0)
  let earlier = []
  for (let round = 0; round < ROUNDS; round++) {
    const jobs = await loadAndKill(actors, round)
    const { damaged, problems } = verify(box.dbPath)
    t.strictSame([...damaged, ...problems], [], `round ${round}: what the kill left is sound`)

    actors = await start(round + 1)
    seen.jobs += jobs.length
    seen.unansweredSends += jobs.filter((job) => job.uploaded && !job.messageId).length
    seen.revokes += jobs.filter((job) => job.revoked).length
    for (const job of jobs) if (await job.resume(actors)) seen.cutUploads++
    const expected = jobs.map((job) => `${job.id} to ${job.recipient} as ${job.messageId}`).sort()
    t.strictSame(await drainQueues(actors), expected, `round ${round}: each message is delivered once`)
    for (const job of [...earlier, ...jobs]) await job.readBack(actors)
    earlier = jobs
  }
  t.comment(JSON.stringify(seen))
  t.ok(seen.cutUploads > 0, 'the kills did cut uploads off')
  t.ok(seen.revokes > 0, 'and came after answered revokes')
  t.ok(totals(box).attachments < seen.jobs, 'the sweeps did take files')
  t.hasStrict(await box.run(['store', 'verify']), { code: 0 })
})
