import assert from 'node:assert/strict'
import fc from 'fast-check'
import t from 'tap'
import { verify } from '../../dist/cli/store/verify.js'
import { clockedHost, IDEMPOTENCY_TTL, pluginRows, REPLY_TTL } from '../support/clocked.js'
import { revoke, totals } from '../support/store.js'
import { must, sha256 } from '../support/wire.js'
import { Model } from './model.js'
import { LONG, SEED } from './support.js'

const RUNS = LONG ? 1000 : 25
const NAMES = ['alice', 'bob', 'carol']
const FILES = ['', 'one', 'and another']
const REFS = FILES.map((text) => ({
  name: 'f',
  size: text.length,
  media_type: 'text/plain',
  sha256: sha256(text),
}))

t.setTimeout(RUNS * 10_000)
const box = await clockedHost(t)
const people = await box.harness.joinAll(...NAMES)
const seen = new Set()

const refsOf = (files) => files.map((file) => REFS[file])
const fileIn = (answer) => answer.error ?? FILES.indexOf(answer.data)

function agree(step, actual, expected) {
  assert.deepEqual(actual, expected, step)
  seen.add(`${step} ${typeof actual === 'string' ? actual : 'ok'}`)
}

async function send(model, step, person, other, files) {
  const answer = await people[person].send(NAMES[other], refsOf(files))
  agree(step, answer.error ?? 'ok', model.send(person, other, files))
  if (!answer.error) model.items.at(-1).id = answer.message_id
}

/** Each does one thing to the daemon and to the model. `item` is undefined until something has been sent. */
const STEPS = {
  async attach(model, { person, file }) {
    await people[person].attach('f', FILES[file])
    model.attach(person, file)
  },
  async abandonUpload(model, { person, file }) {
    must(await people[person].chunk(`upload ${file}`, 0, 'never finalised'))
  },
  send: (model, { person, other, files }) => send(model, 'send', person, other, files),
  forward: (model, { person, other, item }) => item && send(model, 'forward', person, other, item.files),
  async reply(model, { person, item, files }) {
    if (!item) return
    const answer = await people[person].reply(item.id, refsOf(files))
    agree('reply', answer.error ?? 'ok', model.reply(person, item, files))
    if (!answer.error) model.items.at(-1).id = answer.reply.pushedMessageId
  },
  async read(model, { person, item, index }) {
    if (item)
      agree('read', fileIn(await people[person].read(item.id, index)), model.read(person, item, index))
  },
  async revoke(model, { person, item, index, whole }) {
    if (!item) return
    const which = whole ? undefined : index
    const { error, attachments } = await revoke(people[person], item.id, which)
    agree('revoke', error ?? attachments.map((file) => file.still_carried), model.revoke(person, item, which))
  },
  wait(model, { seconds }) {
    model.now += seconds
    box.clock.now += seconds
  },
  async sweep(model) {
    await box.sweep()
    model.sweep()
    const held = FILES.filter((_, file) => NAMES.some((_, person) => model.holds(person, file)))
    assert.equal(
      totals(box).files,
      held.length,
      'the store keeps the files that someone holds, and no others',
    )
  },
}

async function compareViews(model) {
  for (const [person, session] of people.entries()) {
    const answers = await Promise.all(REFS.map(({ sha256 }) => session.call('read_attachment', { sha256 })))
    const expected = FILES.map((_, file) => (model.holds(person, file) ? file : 'not_found'))
    assert.deepEqual(answers.map(fileIn), expected, `what ${NAMES[person]} may read by hash`)
    const { attachments } = must(await session.call('list_attachments', { limit: 1000 }))
    assert.deepEqual(
      attachments.map(({ message_id, attachment }) => [message_id, attachment]),
      model
        .itemsOf(person)
        .flatMap(({ id, slots }) =>
          slots.filter(({ revoked }) => !revoked).map(({ file }) => [id, REFS[file]]),
        ),
    )
  }
}

const weights = {
  attach: 4,
  abandonUpload: 1,
  send: 4,
  forward: 2,
  reply: 4,
  read: 6,
  revoke: 3,
  wait: 3,
  sweep: 1,
}
const anyStep = fc.record({
  name: fc.constantFrom(...Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))),
  person: fc.nat(2),
  other: fc.nat(2),
  file: fc.nat(2),
  files: fc.array(fc.nat(2), { minLength: 1, maxLength: 2 }),
  back: fc.nat(3),
  index: fc.constantFrom(0, 0, 1),
  whole: fc.boolean(),
  // Sums of these land on both sides of each expiry.
  seconds: fc.constantFrom(
    1,
    IDEMPOTENCY_TTL - 1,
    IDEMPOTENCY_TTL,
    REPLY_TTL - IDEMPOTENCY_TTL,
    REPLY_TTL - 1,
  ),
})

async function play(steps) {
  const model = new Model()
  try {
    for (const step of steps) {
      await STEPS[step.name](model, { ...step, item: model.items.at(-1 - step.back) ?? model.items[0] })
      await compareViews(model)
    }
    assert.deepEqual(verify(box.dbPath).problems, [])
  } finally {
    box.clock.now += REPLY_TTL
    await box.sweep()
  }
  assert.deepEqual(pluginRows(box.dbPath), {}, 'once everything has expired')
}

t.test(`${RUNS} random stories agree with the model, seed ${SEED}`, { timeout: RUNS * 10_000 }, async (t) => {
  const stories = fc.array(anyStep, { maxLength: 80, size: 'max' })
  await t.resolves(
    fc.assert(fc.asyncProperty(stories, play), { seed: SEED, numRuns: RUNS, includeErrorInReport: true }),
  )
  const outcomes = {
    send: ['ok', 'not_found'],
    forward: ['ok', 'not_found'],
    reply: ['ok', 'not_found', 'denied'],
    read: ['ok', 'not_found', 'denied', 'gone'],
    revoke: ['ok', 'not_found', 'denied'],
  }
  const all = Object.entries(outcomes).flatMap(([step, codes]) => codes.map((code) => `${step} ${code}`))
  t.same([...seen].sort(), all.sort(), 'every outcome was met')
})
