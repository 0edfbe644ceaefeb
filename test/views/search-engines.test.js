// Whichever engine runs a pattern, its matches are those of RE2.
import { Script } from 'node:vm'
import fc from 'fast-check'
import { RE2JS } from 're2js'
import t from 'tap'
import { Helper } from '../../dist/views/helper/index.js'
import { engineFor, findWithin, rulesOutUndecoded } from '../../dist/views/questions/search/engines.js'
import { Matcher } from '../../dist/views/questions/search/matcher.js'
import { readPattern } from '../../dist/views/questions/search/pattern.js'
import { Translation } from '../../dist/views/questions/search/translation.js'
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

t.test('patterns that are easily translated wrong', async (t) => {
  for (const [source, ...lines] of [
    ['\\B', 'a🙂b'],
    ['(|a)*', 'aa'],
    ['(a??)+', 'aa'],
    ['(\\b|a)*', 'aa'],
    ['((|a))*', 'aa'],
    ['\\Qa.\\E', 'a.', 'ab'],
    ['(?U)a+', 'aa'],
    ['[+-[:alpha:]]', 'a]', 'b'],
    ['a(?i)*', 'aa'],
    ['a{02}', 'aa', 'a{02}'],
    ['a{1,02}', 'aa', 'a{1,02}'],
    ['a(b)c', 'abc'],
    ['ab+c', 'abbc'],
    ['ab{17}c', `a${'b'.repeat(17)}c`],
    ['a(bcd)?', 'a'],
    ['ab|.', 'c'],
    ['A(?i)A', 'Aa'],
    ['a(?-i)a', 'aA', 'Aa'],
    ['ks+', '\u212a\u017f'],
    ['a.b', 'aéb'],
    ['a\\Wb', 'aéb'],
    ['a\\W', 'a\x7f', 'aÿ'],
    ['é|\\pL', 'é', '𐐀'],
  ]) {
    const pattern = await readPattern(source)
    for (const name of ['v8', 're2']) {
      const engine = await engineFor(name, pattern)
      if (!engine) continue
      const found = lines.map((text) =>
        rulesOutUndecoded(engine, Buffer.from(text).toString('latin1'))
          ? []
          : findWithin(60_000, engine, { text, from: 0 }).spans,
      )
      const expected = lines.map((line) => spansByRe2(pattern, [line]))
      t.strictSame(found, expected, `${source} in ${name}`)
    }
  }
  t.notMatch('a\nb', new RegExp(Translation.of('a[^x]b', false).whole, 'u'), 'no class spans two lines')
  t.equal(Translation.of('a{1000}', false).sieveSteps, 16, 'a long repetition makes a short sieve')
})

t.test('only a short pattern in a short text runs without a time limit', async (t) => {
  const timed = t.capture(Script.prototype, 'runInContext', Script.prototype.runInContext)
  for (const [source, text, timers] of [
    ['a', 'a'.repeat(16 * 1024), 0],
    ['a', 'a'.repeat(16 * 1024 + 1), 1],
    ['a'.repeat(100), 'b', 0],
    ['a'.repeat(101), 'b', 1],
    [`${'a'.repeat(100)}+`, 'b', 0],
    [`${'a'.repeat(101)}+`, 'b', 1],
  ]) {
    findWithin(60_000, await engineFor('v8', await readPattern(source)), { text, from: 0 })
    t.equal(timed().length, timers, `${source.length} characters in ${text.length}`)
  }
})

t.test('a slow pattern goes from engine to engine, and stays with the one that got through', async (t) => {
  /** How far each attempt gets in a text of three characters. The others get nowhere. */
  let [reach, tried] = [{}, []]
  t.capture(Helper.prototype, 'callerOf', () => async (_job, engine, _pattern, ms) => {
    tried.push(`${engine} ${ms}`)
    return { spans: [], reached: reach[tried.at(-1)] ?? 0 }
  })
  const matcher = new Matcher(await readPattern('a+'), new AbortController().signal)
  for (const [reached, expected] of [
    [{}, ['v8 200', 're2 2000', 'v8 2000']],
    [{ 're2 2000': 2 }, ['v8 200', 're2 2000']],
    [{ 'v8 200': 4 }, ['re2 2000', 'v8 200']],
    [{ 'v8 200': 2 }, ['v8 200']],
    [{}, ['re2 2000', 'v8 2000']],
  ]) {
    ;[reach, tried] = [reached, []]
    const found = await matcher.find({ text: 'a\na', from: 0 })
    t.strictSame([tried, found?.reached], [expected, Object.values(reached)[0]])
  }
})
