// What an xmsg peer expects of us, besides files.
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { ulid } from 'ulid'
import { Arrivals } from '../../../dist/host/peers/arrivals.js'
import { Peer } from '../../../dist/host/peers/peer.js'
import { until } from '../../support/daemon.js'
import { asPeer, clockedNode, drain, withFiles } from '../../support/peers.js'
import { must } from '../../support/wire.js'
import { XmsgStandIn } from '../../support/xmsg-stand-in.js'

const home = await clockedNode(t)
const xmsg = await XmsgStandIn.start(t, home)
await home.boot({ xmsg: withFiles(xmsg) })
const alice = await home.harness.join('alice')
const ask = async () => must(await alice.send('rusty@xmsg')).message_id
const replies = async (message_id) => must(await alice.call('replies', { message_id })).replies
const texts = async (id) => (await replies(id)).map(({ text }) => text)
/** `replies` waits only briefly for the peer, and a busy machine may take longer. */
const pulled = (id, count) =>
  until('the pull', async () => {
    const records = await replies(id)
    return records.length >= count && records
  })

t.test('the replies that it could not push are pulled, with their files, once', async (t) => {
  const id = await ask()
  await xmsg.reply(id, [])
  xmsg.keepReply(id, 'from xmsg') // The push above, whose answer it has lost.
  const { createdAt } = xmsg.keepReply(id, 'yes')
  xmsg.keepReply(id, 'yes', [], { createdAt })
  xmsg.keepReply(id, 'still on its way', [], { pushOutcome: 'pending' })
  xmsg.keepReply(id, 'an impostor', [], { replier: { node: 'xmsg', id: 'someone-else' } })
  const { pushedMessageId } = xmsg.keepReply(id, 'the log', [{ name: 'a.log', bytes: Buffer.from('FAILED') }])
  const all = ['from xmsg', 'yes', 'yes', 'the log']
  await Promise.all([pulled(id, all.length), pulled(id, all.length)])
  t.same(await texts(id), all)
  t.equal(`${await alice.readAll(pushedMessageId)}`, 'FAILED')

  const late = { v: 2, id: ulid(), in_reply_to: id, replier: xmsg.origin, text: 'yes', created_at: createdAt }
  t.match(await asPeer(xmsg, home, '/fed/v2/replies', late), { status: 200 }, 'as when 0.2.0 tries again')
  t.same(await texts(id), all)
  t.same(
    (await drain(home)).map(({ text }) => text),
    all,
  )
})

t.test(
  'a pulled reply keeps its text when its files may not come, and needs the right to reply',
  async (t) => {
    const id = await ask()
    xmsg.keepReply(id, 'the log', [{ name: 'a.log', bytes: Buffer.from('FAILED') }])
    home.setPeers({ xmsg: { ...xmsg, allow: ['send'] } })
    t.same(await replies(id), [])
    home.setPeers({ xmsg })
    t.match(await pulled(id, 1), {
      length: 1,
      0: { attachments: undefined, text: /^the log\n.*could not be taken.*"files"/s },
    })
  },
)

t.test('at most 1,000 pulls wait for a peer, one for each message', async (t) => {
  let asked = 0
  const silentPeer = { replies: () => new Promise(() => asked++) }
  const arrivals = new Arrivals()
  for (const id of ['twice', 'twice']) void arrivals.pull(silentPeer, id)
  t.equal(asked, 1)
  for (let at = 0; at < 1000; at++) void arrivals.pull(silentPeer, `${at}`)
  t.equal(asked, 1000)
})

t.test("the labels of only 10,000 of a peer's sessions are remembered", async (t) => {
  const peer = new Peer({ name: 'xmsg' }, undefined, {})
  for (let at = 0; at <= 10_000; at++) peer.noteLabel(`${at}`, 'label')
  t.strictSame([peer.labelOf('0'), peer.labelOf('1')], [undefined, 'label'])
})

t.test('an id is remembered for at most 30 days, however long its sender would try', async (t) => {
  const ends = []
  const core = {
    writer: { write: async (work) => work() },
    items: new Map(),
    keys: { get() {}, save: (_key, _value, end) => ends.push(end) },
    now: () => 0,
    settings: { replyTtlSeconds: 86_400 },
    log: { info() {} },
  }
  const putMessage = (draft) => ({ ...draft, recipient: draft.sender, extras: { fields: {} } })
  const arrivals = new Arrivals(core, { normalise() {} }, { checkText() {}, putMessage, announce() {} })
  const sender = { kind: 'instance', name: 'rusty', node: 'xmsg' }
  for (const days of [2, 365])
    await arrivals.message({ id: ulid(), sender, text: 'hello', retriesFor: days * 86_400 }, 'alice')
  t.strictSame(ends, [2 * 86_400, 30 * 86_400])
})

t.test('twelve sends at once all arrive, though it takes only eight connections', async (t) => {
  xmsg.intercept = () => sleep(20, false)
  const answers = await Promise.all(Array.from({ length: 12 }, () => alice.send('rusty@xmsg')))
  t.same(
    answers.map(({ outcome }) => outcome),
    Array(12).fill('delivered'),
  )
})

t.test('our list of sessions fits what it reads, the live ones first, and takes any query', async (t) => {
  const labels = Array.from({ length: 400 }, (_, at) => `${at}`.padStart(40, 'é'))
  await home.harness.joinAll(...labels)
  await Promise.all(labels.slice(0, 390).map((session) => home.harness.call('detach', { session })))
  for (const query of ['v=3', 'v=2&read_only=true']) {
    const { status, bytes, json } = await asPeer(xmsg, home, `/fed/v2/sessions?${query}`)
    t.ok(status === 200 && bytes.length <= 72_272 && bytes.length > 71_000, `${query}: ${bytes.length} bytes`)
    t.equal(json.filter(({ status }) => status === 'live').length, 11)
  }
  const whole = await asPeer(xmsg, home, '/fed/v2/sessions', undefined, {
    headers: { 'x-xmsg-whole-list': '1' },
  })
  t.equal(whole.json.length, 401)
})
