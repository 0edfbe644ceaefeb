import t from 'tap'
import { mismatch } from '../../dist/wire/validate.js'
import { sandbox } from '../support/daemon.js'
import { bearer, http, must, openLines, openSession } from '../support/wire.js'

const withCredential = async (box, label, more) => {
  const session = await openSession(box.sockets, label, { credential: true, ...more })
  return { ...session, ...must(session.welcome) }
}

const box = sandbox(t)
await box.serve()
const agent = await openLines(box.sockets.agent)
const self = (secret) => http(box.sockets.http, 'GET', '/v1/self', secret && bearer(secret))

t.test('one process holds many sessions, and without a credential is known as the first', async (t) => {
  const [ann, ben] = [await withCredential(box, 'ann'), await withCredential(box, 'ben')]
  t.equal(mismatch('SessionWelcome', ben.welcome), undefined)
  const whoIs = (credential) => agent.ask({ action: 'mcp_start', credential })
  t.equal((await whoIs(ben.credential)).sessionId, ben.sessionId)
  t.equal((await whoIs()).sessionId, ann.sessionId)
  t.same((await self(ben.credential)).json, { address: ben.address, label: 'ben' })
  t.same((await self()).json, { address: ann.address, label: 'ann' })
  t.equal((await openSession(box.sockets, 'plain')).welcome.error, 'process_already_registered')

  must(await agent.ask({ action: 'send', credential: ben.credential, to: 'ann', text: 'hi' }))
  t.equal((await ann.ask({ action: 'poll' })).fromName, `ben · ${ben.address}`)

  await ben.close()
  for (const credential of [ben.credential, 'xmsg_wrong', '']) {
    const answer = await agent.ask({ action: 'send', credential, to: 'ann', text: 'hi' })
    t.equal(answer.error, 'denied', 'a bad credential is never traced')
  }
  t.equal((await agent.ask({ action: 'list', credential: ben.credential })).error, 'denied')
  t.hasStrict(await self(ben.credential), { status: 401, json: { error: 'denied' } })

  const cy = await withCredential(box, 'cy')
  await ann.close()
  t.equal((await whoIs()).error, 'unattested', 'the process does not become its next client')
  await cy.close()
})

t.test('a plain hello is answered as before, and a release ends the other holders', async (t) => {
  const first = await openSession(box.sockets, 'dee', { shared: true })
  t.same(Object.keys(first.welcome), ['status', 'sessionId', 'address', 'reclaim'])
  const reclaim = { id: first.welcome.sessionId, secret: first.welcome.reclaim }
  const second = await withCredential(box, undefined, { shared: true, reclaim })
  must(await first.ask({ action: 'release' }))
  t.equal((await self(second.credential)).status, 401)
  t.equal((await second.ask({ action: 'poll' })).error, 'gone')
  await Promise.all([first.close(), second.close()])
})

t.test('the portable platform goes by credentials alone, and takes no service', async (t) => {
  const box = sandbox(t)
  await box.serve(['--svc-exe', `worker=${process.execPath}`], { env: { XMSG_PLATFORM: 'portable' } })
  const agent = await openLines(box.sockets.agent)
  const { credential, address } = await withCredential(box, 'eve')
  const send = { action: 'send', to: 'eve', text: 'hi' }
  t.equal((await agent.ask({ ...send, credential })).address, address)
  t.match(await agent.ask(send), { error: 'denied', detail: /credential: true/ })
  t.equal((await agent.ask({ action: 'mcp_start' })).error, 'unattested')
  t.equal((await agent.ask({ action: 'daemon_info' })).traces_callers, false)
  const json = { to: 'eve', text: 'hi', from: 'ci' }
  t.equal(
    (await http(box.sockets.http, 'POST', '/v1/messages', { json })).status,
    202,
    'anonymous, as on Linux',
  )
  const service = await (await openLines(box.sockets.register)).ask({ harness: 'svc', name: 'worker' })
  t.match(service, { error: 'bad_request', detail: /no services/ })
})
