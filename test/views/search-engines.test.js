// Whichever engine runs a pattern, its matches are those of RE2.
import fc from 'fast-check'
import { RE2JS } from 're2js'
import t from 'tap'
import { engineFor, findWithin, rulesOutUndecoded } from '../../dist/views/questions/search/engines.js'
import { readPattern } from '../../dist/views/questions/search/pattern.js'
import { LONG, SEED } from '../faults/support.js'

const ELEMENTS =
  'a b ab k s ß σ é A 🙂 . \\. \\b \\B \\A \\z \\x61 \\x{17f} \\141 \\pL \\p{Lu} \\P{Ll} \\p{Greek} \\d \\w \\W \\s \\S ' +
  '[a-c1] [^a] [^\\W] [k-s] []a] [^|(] [[:alpha:]] [[:^upper:]] ( ( (?: (?i: (?-i: (?P<n> (?i) (?-i) (?s) (?U) ) ) ) | | ' +
  '* + ? *? +? ?? {0} {2} {02} {2,} {1,2} {1,2}? {,2} { } ] ^ $ \\Qa|\\E'
const CHARACTERS = [...'aaabbABkKsSßẞσςΣéÉ🙂.|]{,12_ \t\v\u00a0\u2028\u212a\u017f']

/** RE2 alone, line by line, with nothing of ours between. */
function spansByRe2({ source, ignoreCase }, lines) {
  const compiled = RE2JS.compile(source, ignoreCase ? RE2JS.CASE_INSENSITIVE : 0)
  let start = 0
  return lines.flatMap((line) => {
    const [matcher, all] = [compiled.matcher(line), []]
    for (let at = 0; at <= line.length && matcher.find(at);) {
      all.push([start + matcher.start(), start + matcher.end()])
      at = matcher.end() + (matcher.group() ? 0 : ([...line.slice(matcher.end())][0]?.length ?? 1))
    }
    start += line.length + 1
    const filled = all.filter(([first, end]) => end > first)
    return (filled.length > 0 ? filled : all.slice(0, 1)).flat()
  })
}

t.test('both engines find what RE2 does', async (t) => {
  const ran = { v8: 0, re2: 0 }
  const line = fc.string({ unit: fc.constantFrom(...CHARACTERS), maxLength: 6 })
  const agrees = fc.asyncProperty(
    fc.array(fc.constantFrom(...ELEMENTS.split(' ')), { minLength: 1, maxLength: 7 }),
    fc.array(line, { minLength: 20, maxLength: 30 }),
    async (elements, lines) => {
      const pattern = await readPattern(elements.join(''))
      if (pattern.syntax === 'javascript') return
      for (const name of Object.keys(ran)) {
        const engine = await engineFor(name, pattern)
        if (!engine) continue
        ran[name]++
        for (const line of lines.filter((line) => spansByRe2(pattern, [line]).length > 0))
          if (rulesOutUndecoded(engine, Buffer.from(line).toString('latin1')))
            throw new Error(`${line} is ruled out`)
        // The second text has characters that the first did not.
        for (const some of [['ab'], lines]) {
          const { spans } = findWithin(60_000, engine, { text: some.join('\n'), from: 0 })
          if (String(spans) !== String(spansByRe2(pattern, some))) throw new Error(`${name} gives ${spans}`)
        }
      }
    },
  )
  await t.resolves(fc.assert(agrees, { seed: SEED, numRuns: LONG ? 10_000 : 600 }))
  t.ok(ran.v8 > 200 && ran.re2 > 200, 'each engine took many of the patterns')
})

t.test('an engine that V8 stops within a line leaves that whole line to the next', async (t) => {
  const find = (line, from) => {
    if (line === 'ab' && from > 0) throw new RangeError('Maximum call stack size exceeded')
    return from === 0 ? [0, 1] : undefined
  }
  t.strictSame(findWithin(60_000, { find }, { text: 'a\nab\na', from: 0 }), { spans: [0, 1], reached: 2 })
})
