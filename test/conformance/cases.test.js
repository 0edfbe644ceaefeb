import { createPrivateKey, X509Certificate } from 'node:crypto'
import t from 'tap'
import { castsOf, loadCases } from '../../dist/conformance/cases.js'
import { makeCredentials } from '../../dist/conformance/certificate.js'
import { difference, fill, withOutcome } from '../../dist/conformance/values.js'
import { mismatch } from '../../dist/wire/validate.js'

const cases = loadCases()

t.test('no two cases have one title', async (t) => {
  t.equal(new Set(cases.map(({ title }) => title)).size, cases.length)
})

t.test('baseline cases use nothing that xmsg lacks', async (t) => {
  const variables = /^XMSG_(MAX_BODY|MAX_ATTACHMENT_BYTES|REPLY_TTL|IDEMPOTENCY_TTL|SVC_QUEUE_CAP)=\d+$/
  const additions =
    /attachment_limits|list_attachments|upload_status|upload_abort|revoke_|message_status|_token|daemon_info|"watch"|storage_full|"shared"|"--|XMSG_/
  const offenders = cases.filter(
    ({ profile, settings = {}, steps }) =>
      profile === 'baseline' &&
      (Object.entries(settings).some((setting) => !variables.test(setting.join('='))) ||
        additions.test(JSON.stringify(steps)) ||
        steps.some((step) => step.do === 'read_attachment' && step.with.sha256)),
  )
  t.strictSame(
    offenders.map(({ title }) => title),
    [],
  )
})

t.test('the schema refuses a misspelt step', async (t) => {
  const testCase = (step) => ({ name: 'one', profile: 'baseline', actors: { alice: 'agent' }, steps: [step] })
  t.equal(mismatch('ConformanceCase', testCase({ who: 'alice', do: 'send', expect: {} })), undefined)
  t.match(mismatch('ConformanceCase', testCase({ who: 'alice', do: 'send', expects: {} })), 'steps.0.expects')
  t.match(mismatch('ConformanceCase', testCase({ who: 'alice', do: 'sned' })), 'steps.0.do')
})

t.test('lists of kinds run side by side, and shorter ones start over', async (t) => {
  t.strictSame(castsOf({ actors: { a: ['agent', 'http', 'tcp'], b: ['harness', 'service'], c: 'agent' } }), [
    { a: 'agent', b: 'harness', c: 'agent' },
    { a: 'http', b: 'service', c: 'agent' },
    { a: 'tcp', b: 'harness', c: 'agent' },
  ])
})

t.test('references keep their type, and a misspelt one is an error', async (t) => {
  const scope = { file: { ref: { name: 'a', size: 2 } } }
  t.strictSame(fill({ '...': '${file.ref}', name: '${file.ref.size} bytes' }, scope), {
    name: '2 bytes',
    size: 2,
  })
  t.throws(() => fill('${file.rfe}', scope), { message: '${file.rfe} has no value' })
})

t.test('every pattern takes what fits and refuses what does not', async (t) => {
  const rows = [
    [{ a: 1 }, { a: 1, b: 2 }, { a: '1' }],
    [[1], [1], [1, 2]],
    [null, null, undefined],
    ['é', Buffer.from('é'), Buffer.from('é', 'latin1')],
    [{ $any: [1, 2] }, 2, 3],
    [{ $all: [{ $contains: 'a' }, { $contains: 'b' }] }, 'ab', 'a'],
    [{ $not: 1 }, 2, 1],
    [{ a: { $absent: true } }, {}, { a: null }],
    [{ $matches: '^a+$' }, 'aa', 'ab'],
    [{ $length: { $below: 2 } }, ['a'], ['a', 'b']],
    [{ $includes: { a: 1 } }, [{ a: 2 }, { a: 1 }], [{ a: 2 }]],
    [{ $below: 2 }, 1, 2],
    [withOutcome({}), { status: 'ok' }, { error: 'denied' }],
    [withOutcome({ $any: [{ error: 'gone' }, {}] }), { error: 'gone' }, { error: 'denied' }],
  ]
  for (const [pattern, fits, misfits] of rows) {
    t.equal(difference(pattern, fits), undefined, JSON.stringify(pattern))
    t.match(difference(pattern, misfits), /^answer/)
  }
  t.throws(() => difference({ $contain: 'a' }, 'a'), /may not use \$contain/)
})

t.test('the runner’s certificate is signed by its own key', async (t) => {
  const { cert, key } = await makeCredentials('node.invalid')
  const certificate = new X509Certificate(cert)
  t.ok(certificate.verify(certificate.publicKey))
  t.ok(certificate.checkPrivateKey(createPrivateKey(key)))
  t.equal(certificate.subjectAltName, 'DNS:node.invalid')
})
