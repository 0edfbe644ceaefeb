import t from 'tap'
import { SecretScanner, secretIn } from '../../dist/outgoing/secret-shapes.js'

/** Made up, and put together here so that no scanner takes this file for a leak. */
const made = (length, from = 'aB3dE5gH7jK9') => from.repeat(length).slice(0, length)
const AWS = `AKIA${made(16, 'Q7Z2')}`
const KEY = ['-----BEGIN RSA PRIVATE', 'KEY-----'].join(' ')

const SECRETS = {
  'a private key': [`${KEY}\r`, `{"private_key": "${KEY}\\nMIIE"}`, `${KEY} ${made(64)}`],
  'an AWS key': [
    `key=${AWS},`,
    ...['\\n', '\\u003d', '%3D', '\x1b[1;31m'].map((escape) => `key${escape}${AWS}`),
    `ASIA${made(16, 'Q7Z2')}`,
    `aws_secret_access_key = ${made(40)}`,
    `AWS_SECRET_ACCESS_KEY="${made(40)}"`,
    `"SecretAccessKey": "${made(40)}"`,
  ],
  'a GitHub token': [...[...'pousr'].map((kind) => `gh${kind}_${made(36)}`), `github_pat_${made(82)}`],
  'a GitLab token': ['pat', 'rt', 'dt'].map((kind) => `gl${kind}-${made(20)}`),
  'a Slack token': [
    `xoxb-123456789012-${made(24)}`,
    `xapp-1-${made(24)}`,
    `https://hooks.slack.com/services/T0123ABCD/B0123ABCD/${made(24)}`,
  ],
  'a Stripe key': [`sk_live_${made(24)}`, `rk_live_${made(24)}`, `whsec_${made(32)}`],
  "a model provider's key": [
    `sk-ant-api03-${made(90)}`,
    `sk-proj-${made(90)}`,
    `sk-${made(48)}`,
    `hf_${made(34)}`,
  ],
  'a Google key': [`?key=AIza${made(35)}`, `ya29.${made(90)}`, `GOCSPX-${made(28)}`],
  'an Azure key': [`AccountName=a;AccountKey=${made(86)}==`],
  "a registry's token": [`npm_${made(36)}`, `pypi-AgE${made(80)}`, `dckr_pat_${made(27)}`],
  'a SendGrid key': [`SG.${made(22)}.${made(43)}`],
  'an xmsg token': [`XMSG_TOKEN=xmsg_${made(64, '0f')}`],
  'a bearer token': [
    `{"name": "Authorization", "value": "Bearer ${made(32)}"}`,
    `authorization: bearer ${made(32)}`,
  ],
  'a JSON Web Token': [`eyJ${made(30)}.eyJ${made(60)}.${made(43)}`],
  'a password in a header': [`{"name": "Authorization", "value": "Basic ${made(22)}=="}`],
  'a password in a URL': [`postgres://app:${made(12)}@db/main`, `redis://:${made(12)}@cache`],
}

t.test('each shape is found', async (t) => {
  for (const [kind, lines] of Object.entries(SECRETS))
    t.strictSame(
      lines.map(secretIn),
      lines.map(() => kind),
      kind,
    )
})

t.test('what only speaks of secrets is not one', async (t) => {
  const harmless = [
    `if (text.startsWith('${KEY}')) refuse()`,
    'Authorization: Bearer ${process.env.TOKEN}',
    'Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE',
    'Authorization is by Basic authentication',
    'postgres://user:password@localhost/db https://user:${TOKEN}@host http://localhost:8080/@scope/name',
    `task-${made(40)} sha512-${made(86)}== commit ${made(40, '0f')}`,
    'aws_secret_access_key = var.secret',
  ]
  t.strictSame(harmless.filter(secretIn), [])
})

t.test('lines are right wherever the chunks end, in UTF-16 too', async (t) => {
  const text = `${'née\n'.repeat(1500)}${AWS} ${AWS}\n${'x'.repeat(9000)}${AWS}\r\n\n${KEY}\n${AWS}`
  for (const bytes of [
    Buffer.from(text),
    Buffer.from(`\ufeff${text}`, 'utf16le'),
    Buffer.from(text, 'latin1'),
  ]) {
    for (const size of [1, 7, 513, 4097, 100_000]) {
      const scanner = new SecretScanner()
      for (let start = 0; start < bytes.length; start += size)
        scanner.push(bytes.subarray(start, start + size))
      t.strictSame(
        scanner.end().finds.map(({ line }) => line),
        [1501, 1504, 1505],
      )
    }
  }
})

t.test('all finds are counted, and few are kept', async (t) => {
  const { count, finds } = new SecretScanner().end(Buffer.from(`${AWS}\n`.repeat(500)))
  t.strictSame([count, finds.length], [500, 20])
})
