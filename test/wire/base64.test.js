import fc from 'fast-check'
import t from 'tap'
import { decodeBase64 } from '../../dist/wire/base64.js'

t.test('every spelling of base64 gives the same bytes', async (t) => {
  const spellings = (bytes) => [
    bytes.toString('base64'),
    bytes.toString('base64url'),
    bytes.toString('base64').replace(/.{1,76}/g, '$&\r\n'),
  ]
  const sameBytes = fc.property(fc.uint8Array({ maxLength: 300 }), (bytes) =>
    spellings(Buffer.from(bytes)).every((text) => decodeBase64(text).equals(bytes)),
  )
  t.doesNotThrow(() => fc.assert(sameBytes, { seed: 1 }))
})

t.test('what Node would decode in part is refused, with the cause', async (t) => {
  for (const [text, cause] of [
    ['data:text/plain;base64,b2s=', /data: URL/],
    ['bw==aw==', /joined/],
    ['b2 s=', /character " "/],
    ['b2s*', /character "\*"/],
    ['b2sab', /cut off/],
    ['bw=', /padding/],
    ['b2s==', /padding/],
    ['====', /padding/],
  ]) {
    t.throws(() => decodeBase64(text), { code: 'bad_request', detail: cause }, text)
  }
})
