import t from 'tap'
import { mismatch } from '../../dist/wire/validate.js'

t.test('every fault of a request is named, but only the first of a huge one', async (t) => {
  t.equal(mismatch('SendRequest', { to: 'bob', a: 1, b: 2 }), 'unknown fields a, b; missing field text')
  const attachments = Array.from({ length: 100_000 }, () => ({}))
  t.equal(mismatch('AttachmentsField', { attachments }), 'missing field attachments.0.name')
  t.equal(mismatch('NoFields', { ['x'.repeat(100_000)]: 1 }), `unknown field ${'x'.repeat(100)}…`)
})
