import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { createServer as createSecureServer } from 'node:https'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { makeCredentials } from '../../dist/conformance/certificate.js'
import { jsonLines } from '../support/commands.js'
import { site, take } from './transports.js'

const { box, url, open, tokenOf, bySockets } = await site(t)
const token = await tokenOf('guest')

async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close().closeAllConnections())
  return server.address().port
}

t.test('a token alone goes through http.sock, and manages no tokens', async (t) => {
  const guest = await open(t, { token: ` ${token}\r\n`, sockets: box.sockets })
  t.equal(guest.identity.label, 'guest')
  await guest.send({ to: 'guest', text: 'by http.sock' })
  t.strictSame(await take(guest), ['by http.sock'])
  t.equal((await guest.info()).protected_paths, undefined)
  await t.rejects(guest.attach({ path: `${box.dbPath}-wal` }), { code: 'denied' }, 'the local daemon says so')
  const far = await open(t, { url, token, sockets: { http: `${box.dir}/none.sock` } })
  t.strictSame(await far.protectedPaths(), [])
  for (const call of [guest.createToken, guest.listTokens, guest.revokeToken]) {
    await t.rejects(call({ id: 'any' }), { code: 'denied' })
  }
})

t.test('a wrong URL or token is named, and the token is never quoted', async (t) => {
  const answers = {
    '/page/v1/self': [200, '<html>'],
    '/other/v1/self': [200, '{}'],
    '/down/v1/self': [502, 'Bad Gateway'],
    '/moved/v1/self': [301, ''],
  }
  const port = await listen(
    t,
    createServer(({ url }, response) => response.writeHead(answers[url][0]).end(answers[url][1])),
  )
  const other = `http://127.0.0.1:${port}`
  for (const [options, code, detail] of [
    [{ url }, 'bad_request', /needs a token/],
    [{ url, token, as: 'bob' }, 'bad_request', /--as/],
    [{ url, token: `"${token}"` }, 'bad_request', /begin with xmsg_/],
    [{ url: token, token }, 'bad_request', /http:\/\//],
    [{ url: url.replace('http://', ''), token }, 'bad_request', /http:\/\//],
    [{ url: url.replace('//', `//me:${token}@`), token }, 'bad_request', /password/],
    [{ url, token: `${token}x` }, 'denied', /token/],
    [{ url: url.replace('http', 'https'), token }, 'unavailable', /check the URL/],
    [{ url: `${url}/nowhere`, token }, 'unavailable', /takes no tokens/],
    [{ url: `${other}/page`, token }, 'unavailable', /not answer with JSON/],
    [{ url: `${other}/other`, token }, 'unavailable', /takes no tokens/],
    [{ url: `${other}/down`, token }, 'unavailable', /502.*daemon runs/],
    [{ url: `${other}/moved`, token }, 'unavailable', /301/],
  ]) {
    const error = await connect(options).catch((error) => error)
    t.equal(error.code, code, error.detail)
    t.match(error.detail, detail)
    t.notMatch(error.detail, token)
  }
})

t.test('the commands work through an https proxy that has a path of its own and drops Range', async (t) => {
  const { cert, key } = await makeCredentials('localhost')
  const proxy = createSecureServer({ cert, key }, (incoming, response) => {
    const { method, headers } = incoming
    delete headers.range
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))
    incoming.pipe(request(url + incoming.url.replace('/xmsg/', '/'), { method, headers }, relay))
  })
  const env = { XMSG_URL: `https://localhost:${await listen(t, proxy)}/xmsg/`, XMSG_TOKEN: token }
  t.match(await box.run(['who'], { env }), { code: 1, stderr: /self-signed.*NODE_EXTRA_CA_CERTS/ })

  env.NODE_EXTRA_CA_CERTS = join(box.dir, 'proxy.pem')
  writeFileSync(env.NODE_EXTRA_CA_CERTS, cert)
  const input = randomBytes(1_300_000)
  const sent = await box.run(['send', 'guest', '-', '--name', 'a.bin', '--json'], { env, input })
  const got = await box.run(['get', jsonLines(sent.stdout)[0].message_id, '0', '-o', '-'], { env })
  t.ok(got.bytes.equals(input))
})

t.test('token create, ls and revoke go through the saved identities', async (t) => {
  const json = async (...args) => jsonLines((await box.run(['token', ...args, '--json'])).stdout)[0]
  const made = await box.run(['token', 'create', 'vm', '--ttl', '2h'])
  const vm = await open(t, { url, token: made.stdout })
  t.equal(vm.identity.address, (await bySockets(t, 'vm')).identity.address)

  const { tokens } = await json('ls')
  t.strictSame(
    tokens.map(({ label, created_at, expires_at }) => [label, expires_at && expires_at - created_at]),
    [
      ['guest', undefined],
      ['vm', 7200],
    ],
  )
  const { id } = tokens[1]
  t.match(made.stderr, id)
  t.strictSame(await json('revoke', id), { status: 'ok', id, address: vm.identity.address })
  await t.rejects(vm.list(), { code: 'denied' })
  t.match(await box.run(['token', 'revoke', id]), { code: 1, stderr: /not_found: .*token ls/ })
  t.match((await box.run(['token', 'ls'])).stdout, /^ID +LABEL .*\n\w{26} +guest .*\n$/)

  const mistaken = await box.run(['token', 'revoke', token])
  t.equal(mistaken.code, 2)
  t.notMatch(mistaken.stderr, token)
  const env = { XMSG_TOKEN: token }
  t.match(await box.run(['token', 'create', 'more'], { env }), { code: 1, stderr: /denied: / })
  t.match(await box.run(['who', '--as', 'bob'], { env }), { code: 2, stderr: /XMSG_TOKEN/ })
})

t.test('forget ends an address with its tokens, and the label starts afresh', async (t) => {
  const guest = await open(t, { url, token })
  const { address } = guest.identity
  t.has(await box.run(['forget', 'guest']), { code: 0, stdout: `released ${address} (guest)\n` })
  await t.rejects(guest.list(), { code: 'denied' })
  t.match(await box.run(['forget', 'guest']), { code: 1, stderr: /not_found: / })
  const again = await bySockets(t, 'guest', { onWarning: (text) => t.fail(text) })
  t.not(again.identity.address, address)
  await t.rejects(again.send({ to: address, text: 'anyone?' }), { code: 'gone' })
})
