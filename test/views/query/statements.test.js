// What a statement may do in either dialect, how it is stopped, and how its result is paged.
import { once } from 'node:events'
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { DuckDBConnection } from '@duckdb/node-api'
import Sqlite from 'better-sqlite3'
import t from 'tap'
import { connect } from '../../../dist/client/index.js'
import { until } from '../../support/daemon.js'
import { workbook, zipOf } from '../../support/documents.js'
import { startMcp, textBytes } from '../../support/mcp.js'
import { flat } from '../../support/reading.js'
import { allPages, filesIn, sha256 } from '../../support/session.js'
import { BY_REGION, csvOf, ORDER_COLUMNS, orders, queryBox, totalsByRegion } from '../../support/tables.js'

const LONG = process.env.LONG_TESTS === '1'
const box = await queryBox(t)
const { query, session } = box
const cache = join(box.stateDir, 'session-attachments', '.converted')
/** It holds what statements aim at. */
const outside = join(box.dir, 'outside')
mkdirSync(outside)

const CSV = 'region,amount\nNorth,0.1\nNorth,0.2\nSouth,5\n'
const TOTALS = 'region,total\nNorth,0.3\nSouth,5.0\n'

const duckdb = await DuckDBConnection.create()
const parquetPath = join(box.dir, 'sales.parquet')
await duckdb.run(
  `COPY (FROM (VALUES ('North', 0.1), ('North', 0.2), ('South', 5)) v(region, amount)) TO '${parquetPath}'`,
)
duckdb.closeSync()
const PARQUET = readFileSync(parquetPath)

function sqliteOf(sql) {
  const path = join(box.dir, `${sha256(sql)}.db`)
  new Sqlite(path).exec(sql).close()
  return readFileSync(path)
}
const SQLITE = sqliteOf(`PRAGMA journal_mode = WAL;
  CREATE TABLE t (region TEXT, amount INTEGER);
  INSERT INTO t VALUES ('North', 9007199254740992), ('North', 1), ('South', 5);
  CREATE TABLE "odd one" (n REAL, data BLOB); INSERT INTO "odd one" VALUES ('1,200', x'00ff');
  CREATE VIEW endless AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) AS n FROM c`)
const ENDLESS = [
  [CSV, 'SELECT max(hash(range)) FROM range(1e15::BIGINT)'],
  [SQLITE, 'SELECT * FROM endless'],
]

t.test('each kind of file is described, and answers', async (t) => {
  t.has(await query(CSV), {
    view: 'text',
    format: 'text',
    text: 'Table t, 3 rows: region VARCHAR, amount DECIMAL(18,1)\nNorth,0.1\nNorth,0.2\nSouth,5.0\n',
  })
  t.has(await query(PARQUET, BY_REGION), { format: 'parquet', rows: 2, text: TOTALS })
  t.has(await query(gzipSync(CSV), `${BY_REGION}; -- all`), { format: 'gzip', text: TOTALS })
  const zip = await zipOf({ 'data/sales.parquet.gz': gzipSync(PARQUET) })
  t.equal((await query(zip, BY_REGION, { member: 'data/sales.parquet.gz' })).text, TOTALS)
  t.match((await query(zip, BY_REGION)).reason, /no tables.*with member/)

  const described = await query(SQLITE)
  t.match(
    described.text,
    /^Table t, 3 rows: region TEXT, amount INTEGER\n.*"odd one", 1 row.*"1,200",x'00ff'.*View endless: n/s,
  )
  t.match(described.reason, /SQLite's dialect.*-wal file.*n holds 1 text among its numbers/)
  t.equal(
    (await query(SQLITE, `/* all */ -- of it\r\n${BY_REGION}`)).text,
    'region,total\nNorth,9007199254740993\nSouth,5\n',
  )
  t.notMatch(filesIn(cache).join(), /-wal|-shm/)

  const { id } = await box.add('file', SQLITE)
  t.match((await session.read(id)).durable, { view: 'summary', reason: /query_attachment/ })
  t.match(
    (await box.run(['session', 'query', id, 'SELECT count(*) FROM t', '--session', 'chat'])).stdout,
    /\n3\n$/,
  )
  t.match((await query(sqliteOf('PRAGMA user_version = 1'))).reason, /holds no table.*-wal file/)
  for (const data of [PARQUET, SQLITE])
    t.match(await query(data.subarray(0, 120), BY_REGION), { view: 'summary', reason: /damaged/ })
})

t.test('an error names the columns that exist', async (t) => {
  for (const data of [CSV, SQLITE]) {
    for (const sql of ['SELECT price FROM t', 'SELECT * FROM sales', 'SELECT FROM WHERE'])
      await t.rejects(query(data, sql), {
        code: 'bad_request',
        message: /sql failed.*Table t, 3 rows: region \w+, amount/,
      })
  }
  await t.rejects(query(CSV, 5), { code: 'bad_request' })
  for (const sql of ['SELECT 1\0', `SELECT ${' '.repeat(100_000)}1`])
    await t.rejects(query(CSV, sql), { message: /at most 100000 characters, and no NUL/ })
  await t.rejects(query(CSV, undefined, { offset: 2 }), { message: /past the end: there are 1 table/ })
  await t.rejects(query(CSV, 'FROM t', { offset: 4 }), { message: /past the end: there are 3 rows/ })
})

t.test('a statement reaches nothing but its file', async (t) => {
  const secret = join(outside, 'secret.csv')
  const target = join(outside, 'new')
  writeFileSync(secret, 'word\nswordfish\n')
  let connections = 0
  const server = createServer((_, response) => response.end('a\n1\n')).on('connection', () => connections++)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  const url = `http://127.0.0.1:${server.address().port}`
  const own = join(box.folder, `${(await box.add('file', PARQUET)).id}.bin`)

  const inBoth = [
    'DELETE FROM t',
    'DROP TABLE t',
    'CREATE TEMP TABLE u AS SELECT 1',
    `ATTACH '${target}' AS other`,
    'SELECT 1; SELECT 2',
    `SELECT 1; ATTACH '${target}' AS other`,
  ]
  const inDuckdb = [
    'WITH gone AS (DELETE FROM t RETURNING *) FROM gone',
    `COPY t TO '${target}'`,
    `COPY (SELECT 1) TO '${own}' (USE_TMP_FILE false)`,
    `EXPLAIN ANALYZE COPY t TO '${target}'`,
    `SELECT 1')); COPY t TO '${target}'; --`,
    `FROM '${secret}'`,
    `FROM read_text('${secret}')`,
    `SELECT (SELECT count(*) FROM glob('${outside}/*'))`,
    `FROM '${url}/a.csv'`,
    `FROM enable_logging(storage = 'file', storage_path = '${own}')`,
    `FROM query('FROM enable_profiling()')`,
    `INSTALL httpfs FROM '${url}'`,
    `LOAD '${secret}'`,
    'SET enable_external_access = true',
  ]
  const inSqlite = [
    `VACUUM INTO '${target}'`,
    'WITH one AS (SELECT 1) DELETE FROM t RETURNING *',
    'PRAGMA hard_heap_limit = 1',
    `SELECT load_extension('${secret}')`,
  ]
  for (const [data, statements] of [
    [PARQUET, inDuckdb],
    [SQLITE, inSqlite],
  ]) {
    for (const sql of [...inBoth, ...statements]) {
      const message = sql.includes("1')") ? /syntax error|unterminated/ : /sql was refused/
      await t.rejects(query(data, sql), { code: 'bad_request', message }, sql)
    }
    t.equal((await query(data, 'SELECT count(*) AS n FROM t')).text, 'n\n3\n')
  }
  t.strictSame([readdirSync(outside), connections], [['secret.csv'], 0])
  t.strictSame(readFileSync(own), PARQUET)
  t.equal((await query(CSV, "SELECT 'a; b' AS v FROM unnest([1])")).text, 'v\na; b\n')
})

t.test('a statement is stopped by a cancel, or when it takes all memory, and the next works', async (t) => {
  const isWriting = () => filesIn(cache).some((path) => !/\.(data|json)$/.test(path) && /tmp|part/.test(path))
  for (const [data, sql] of ENDLESS) {
    const { id } = await box.add('file', data)
    const cancel = new AbortController()
    const running = session.query(id, { sql }, { signal: cancel.signal })
    await until('the statement to begin', isWriting)
    cancel.abort()
    // Had it gone on to the time limit, it would give a summary.
    await t.rejects(running, { message: /cancelled/ })
    t.notOk(isWriting(), 'its result is removed')
    t.equal((await query(data, 'SELECT 41')).rows, 1)
  }
  const greedy = [
    [CSV, LONG ? 'SELECT list(range) FROM range(1e9::BIGINT)' : "SELECT length(repeat('x', 2000000000))"],
    [SQLITE, 'SELECT length(hex(zeroblob(250000000)) || hex(zeroblob(10000000)) || hex(zeroblob(5)))'],
  ]
  for (const [data, sql] of [...greedy, ...(LONG ? ENDLESS : [])]) {
    t.match(await query(data, sql), { view: 'summary', reason: /statement was stopped.*(memory|30 s)/ })
    t.equal((await query(data, `SELECT ${sql.length} AS n`)).text, `n\n${sql.length}\n`)
  }
})

t.test('pages come from one result, in whole rows', async (t) => {
  const small = await box.open({ limits: { maxResultBytes: 2000, maxResultLines: 40 } })
  const { id } = await box.add('file', CSV)
  const sql = "SELECT range AS n, 'a' || chr(10) || 'b' AS v FROM range(100) ORDER BY random()"
  const pages = await allPages(async (offset) => (await small.query(id, { sql, offset })).content)
  t.ok(pages.length > 4 && pages.every(({ rows, text }) => rows === 100 && text.split('\n').length <= 40))
  const numbers = pages.flatMap(({ text }) => text.replace('n,v\n', '').split(',"a\nb"\n').slice(0, -1))
  t.strictSame(
    numbers.map(Number).sort((a, b) => a - b),
    [...Array(100).keys()],
  )

  const long = flat((await small.query(id, { sql: "SELECT repeat('é', 50000) AS v FROM t" })).content)
  t.match(long, { rows: 3, next: 1, text: /^v\né{500,1000}…\n$/, reason: /cut/ })
  t.has(await query(CSV, "SELECT NULL AS a, '' AS b FROM t LIMIT 1"), { text: 'a,b\n,""\n', next: undefined })
  t.has(await query(CSV, 'FROM t WHERE false'), { rows: 0, text: 'region,amount\n' })
  await t.rejects(query(CSV, "SELECT if(range < 3e5, 1, error('late')) FROM range(400000)"), {
    message: /late/,
  })

  const many = sqliteOf(Array.from({ length: 50 }, (_, n) => `CREATE TABLE table${n} (a)`).join(';'))
  const manyId = (await box.add('file', many)).id
  const listed = await allPages(async (offset) => (await small.query(manyId, { offset })).content)
  t.equal(
    listed
      .map(({ text }) => text)
      .join('')
      .match(/^Table /gm).length,
    50,
  )
})

t.test('a description says what had no room', async (t) => {
  const small = await box.open({ limits: { maxResultBytes: 2000 } })
  const names = Array.from({ length: 150 }, (_, n) => `amount${n}`)
  const wide = sqliteOf(`CREATE TABLE t (${names.map((name) => `${name} REAL`)});
    INSERT INTO t VALUES (${names.map(() => "'not known'")})`)
  const { id } = await box.add('file', wide)
  t.match(
    (await small.query(id, {})).durable.reason,
    /Not all of its columns had room.*Left unsaid: \d+ notes/,
  )
  t.match((await query(wide)).text, /\n(not known,){60}…\n$/)
})

if (LONG)
  t.test('rows past 64 MiB are counted but not kept', async (t) => {
    const sql = "SELECT repeat('x', 1000) FROM range(100000)"
    t.match(await query(CSV, sql), { rows: 100_000, reason: /Only the first 6\d{4} rows are kept/ })
    t.has(await query(CSV, sql, { offset: 90_000 }), { next: undefined })
  })

t.test('by token, a model sums a received table in three calls; revoking it leaves nothing', async (t) => {
  const { printed } = await box.serve(['--listen', '127.0.0.1:0', '--max-attachment-bytes=100MiB'])
  const { token } = JSON.parse((await box.run(['token', 'create', 'far', '--json'])).stdout)
  const model = await startMcp(t, box, [], {
    env: { XMSG_URL: `http://${printed.XMSG_LISTEN}`, XMSG_TOKEN: token },
  })
  const sender = await connect({ as: 'near', sockets: box.sockets, stateDir: box.stateDir })
  t.teardown(() => sender.close())
  const rows = [...orders(LONG ? 300_000 : 1000)]
  const record = (row) => Object.fromEntries(ORDER_COLUMNS.map((name, index) => [name, row[index]]))
  const files = {
    'orders.csv': Buffer.from(csvOf([ORDER_COLUMNS, ...rows])),
    'orders.xlsx': await workbook({ Orders: [ORDER_COLUMNS, ...rows] }),
    'orders.jsonl': Buffer.from(rows.map((row) => `${JSON.stringify(record(row))}\n`).join('')),
  }
  const largest = rows.map((row) => row[6]).sort((a, b) => b - a)
  for (const [name, data] of Object.entries(files)) {
    const attachments = [await sender.attach({ name, data })]
    const { message_id } = await sender.send({ to: 'far', text: 'orders', attachments })
    const ask = (sql) => model.content('query_attachment', { message_id, sql })
    const results = [
      await ask(),
      await ask(BY_REGION),
      await ask('SELECT amount FROM t ORDER BY 1 DESC LIMIT 5'),
    ]
    const [described, totals, top] = results.map(flat)
    t.match(described.text, `${rows.length} rows: order_id BIGINT, date DATE, region VARCHAR`, name)
    t.equal(totals.text, totalsByRegion(rows))
    t.strictSame(top.text.trim().split('\n').slice(1).map(Number), largest.slice(0, 5))
    t.ok(textBytes(results.flat()) < 8000)

    const kept = () => filesIn(cache).filter((path) => path.includes(sha256(data)))
    t.not(kept().length, 0)
    await sender.revoke({ messageId: message_id })
    await t.rejects(ask(BY_REGION), { code: 'gone' })
    t.strictSame(kept(), [])
  }
})

t.test('without DuckDB the answer says so, and all else works', async (t) => {
  const project = fileURLToPath(new URL('../../../', import.meta.url))
  const copy = join(box.dir, 'install')
  for (const name of ['dist', 'schema', 'package.json'])
    cpSync(join(project, name), join(copy, name), { recursive: true })
  mkdirSync(join(copy, 'node_modules'))
  for (const name of readdirSync(join(project, 'node_modules')).filter((name) => name !== '@duckdb'))
    symlinkSync(join(project, 'node_modules', name), join(copy, 'node_modules', name))
  const { openSession } = await import(join(copy, 'dist/session/index.js'))
  const bare = await openSession({ sessionId: 'bare', stateDir: box.stateDir })
  const idOf = async (data) => (await bare.add({ name: 'sales.csv', data: Buffer.from(data) })).id
  for (const data of [CSV, PARQUET, await workbook({ Sales: [['a'], [1]] })]) {
    const { durable } = await bare.query(await idOf(data), { sql: 'FROM t' })
    t.match(durable, { view: 'summary', reason: /^SQL over it needs the optional package @duckdb\/node-api/ })
  }
  t.equal((await bare.query(await idOf(SQLITE), { sql: 'SELECT * FROM t' })).durable.rows, 3)
  t.equal(flat((await bare.read(await idOf(CSV))).content).text, CSV)
})
