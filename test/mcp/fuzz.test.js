// Whatever the arguments, a tool answers, within its limit, and never with `internal`. TEST_SEED picks other inputs.
import assert from 'node:assert/strict'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import t from 'tap'
import { startMcp, textBytes } from '../support/mcp.js'
import { longCsv, noise, sample, sessionBox } from '../support/session.js'

const MAX_RESULT_BYTES = 4000
const numRuns = process.env.LONG_TESTS ? 3000 : 40
const seed = Number(process.env.TEST_SEED ?? 1)
t.setTimeout(process.env.LONG_TESTS ? 3_600_000 : 240_000)

const box = await sessionBox(t)
await box.serve()
const work = join(box.dir, 'work')
mkdirSync(join(work, 'folder'), { recursive: true })
const files = {
  'table.csv': longCsv(500),
  'empty.txt': '',
  'binary.bin': Buffer.from('00fffe80c328', 'hex'),
  'plot.png': await (await noise(40, 30)).png().toBuffer(),
  'logs.zip': sample('logs.zip'),
  'build.log.gz': gzipSync('one\rtwo\n\x1b[31mFAILED\x1b[0m\n'),
  'folder/a.txt': 'a',
}
for (const [name, data] of Object.entries(files)) writeFileSync(join(work, name), data)
// The root keeps every generated path inside the sandbox.
const flags = [
  '--as',
  'me',
  '--session',
  'chat',
  '--attach-path-root',
  work,
  '--max-result-bytes',
  `${MAX_RESULT_BYTES}`,
]
const mcp = await startMcp(t, box, flags, { cwd: work })
const paths = [...Object.keys(files), 'folder']
const { message_id } = await mcp.call('send', { to: 'me', text: 'files', attachments: paths })
const ids = await Promise.all(
  Object.entries(files).map(async ([name, data]) => (await box.add(name, data)).id),
)

const oddText = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom(
    '',
    ' ',
    '\0',
    '\ud800',
    '..',
    '~',
    '__proto__',
    '0',
    '-1',
    '1e999',
    '[',
    'x'.repeat(70_000),
  ),
)
const oddNumber = fc.oneof(fc.integer(), fc.constantFrom(0.5, 2 ** 31, 2 ** 53, 1e300, -0))
const anything = fc.oneof(oddText, oddNumber, fc.jsonValue({ maxDepth: 3 }))
const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 5 }, rare)

/** Values that get past the first checks, so that the fuzzing reaches what lies behind them. */
const LIKELY = {
  message_id: [message_id],
  id: ids,
  fromAttachment: ids,
  against: [...ids, '0'],
  sql: ['SELECT count(*) FROM t', 'SELECT * FROM t', 'DROP TABLE t'],
  to: ['me', 'me', 'me', 'me', 'm'],
  text: ['hello', 'two\nlines 🙂'],
  name: ['a.txt', 'dir/<b>.md', '.env'],
  path: paths,
  cc: ['me'],
  target: [
    ...['b', 'c', 'd', 'e'].map((folder) => `~/memory/${folder}/`),
    '~/memory/',
    '~/memory/a',
    '~/memory/a/b',
    '~/memory/../a',
    '~/memory/\0',
    `~/memory/${'n'.repeat(300)}`,
  ],
  pattern: ['.', 'FAILED', '(', '(a*)*$', '^', '\\p{L}{1000}'],
  lines: ['1', '2-', '3-1', '0', '1-99999999999999999999'],
  page: ['1', '2-3', '0'],
  encoding: ['utf-16le', 'windows-1252', 'replacement'],
  media_type: ['text/plain', 'image/png', 'application/zip'],
}

function valueFor(name, schema) {
  if (name === 'wait') return mostly(fc.constant(0), fc.constantFrom(-1, '0', 'soon', null, [], {}))
  const byType = {
    string: () => (LIKELY[name] ? mostly(fc.constantFrom(...LIKELY[name]), oddText) : oddText),
    integer: () => mostly(fc.nat(8), oddNumber),
    number: () => mostly(fc.nat(8), oddNumber),
    boolean: () => fc.boolean(),
    array: () => {
      const items = (maxLength) => fc.array(valueFor(name, schema.items), { minLength: 1, maxLength })
      return mostly(items(1), fc.oneof(fc.constant([]), items(4)))
    },
    object: () => fieldsFor(schema),
  }
  return fc.oneof({ arbitrary: byType[schema.type](), weight: 12 }, anything)
}

/** The required fields, one that names a file, and up to two more: most combinations of many are refused early. */
function fieldsFor({ properties, required = [] }) {
  const names = Object.keys(properties)
  const naming = ['id', 'message_id', 'fromAttachment', 'path', 'attachments'].filter(
    (name) => name in properties,
  )
  return fc
    .tuple(
      fc.constantFrom(...(naming.length > 0 ? naming : names)),
      fc.subarray(names, { maxLength: Math.min(2, names.length) }),
    )
    .chain(([first, more]) => {
      const chosen = [...required, first, ...more]
      return fc.record(Object.fromEntries(chosen.map((name) => [name, valueFor(name, properties[name])])))
    })
}

// The list ends with revoke_attachment, so the other tools find the message's files.
for (const { name, inputSchema } of (await mcp.client.listTools()).tools) {
  t.test(name, async (t) => {
    let successes = 0
    const answers = fc.asyncProperty(fieldsFor(inputSchema), async (args) => {
      const { content, isError } = await mcp.client.callTool({ name, arguments: args })
      if (isError) assert.match(content[0].text, /^(?!internal)[a-z_]+: /)
      else successes++
      assert.ok(textBytes(content) <= MAX_RESULT_BYTES, `${textBytes(content)} bytes`)
    })
    await t.resolves(fc.assert(answers, { seed, numRuns }))
    t.ok(successes > 0, `${successes} of ${numRuns} calls were good`)
  })
}
