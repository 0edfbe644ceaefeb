import fc from 'fast-check'
import t from 'tap'
import { inferMediaType } from '../../dist/wire/infer-media-type.js'
import { normaliseName } from '../../dist/wire/names.js'

const awkward = fc.constantFrom(
  ...' ./\\"<>\n\0e\u0301\u0323\u202e\u2028\u00a0\u1100\u1161\u0958😀予',
  '\ud800',
  'x'.repeat(61),
)
const names = fc.oneof(
  fc.string({ unit: awkward, maxLength: 80, size: 'max' }),
  fc.string({ unit: 'binary', maxLength: 90, size: 'max' }),
)

t.test('normalising a name twice changes nothing, and the result is safe', async (t) => {
  const property = fc.property(names, (given) => {
    let name
    try {
      name = normaliseName(given)
    } catch (error) {
      return error.code === 'bad_request'
    }
    const safe =
      !/["<>/\\\p{Cc}\u202e\u2028]/u.test(name) && name.isWellFormed() && Buffer.byteLength(name) <= 128
    return safe && name === name.normalize('NFC') && normaliseName(name) === name
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 4, numRuns: 20_000 }))
})

t.test('a long name is cut between characters, before its extension', async (t) => {
  t.equal(normaliseName(`${'予'.repeat(60)}.txt`), `${'予'.repeat(41)}.txt`)
  t.equal(normaliseName(`a.${'x'.repeat(200)}`), `a.${'x'.repeat(126)}`)
})

t.test('only the ends of a very long name are normalised, since that takes quadratic time', async (t) => {
  const acutes = '\u0301'.repeat(2000)
  // Normalising all of it would move the accent in the middle to the front.
  t.equal(normaliseName(`a${acutes}\u0316${acutes}.txt`), `á${acutes.slice(0, 61)}.txt`)
})

t.test('a media type is inferred from the extension, with source code as text', async (t) => {
  t.same(['a.PNG', 'notes.md', 'main.ts', 'lib.rs', 'json', 'a.unknown'].map(inferMediaType), [
    'image/png',
    'text/markdown',
    'text/plain',
    'text/plain',
    'application/octet-stream',
    'application/octet-stream',
  ])
})
