import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { sample, sessionBox, sha256 } from '../support/session.js'

const box = await sessionBox(t)
const TEXT = 'a,b\n1,\u001b[2J\n'
const id = sha256(TEXT)
writeFileSync(join(box.dir, 'a.csv'), TEXT)
writeFileSync(join(box.dir, 'b.gif'), sample('red-then-blue.gif'))

const run = (...args) => box.run(['session', ...args], { env: { XMSG_SESSION: 'chat' } })
const json = async (...args) =>
  (await run(...args, '--json')).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

t.test('add, ls, read, write and rm, without a daemon', async (t) => {
  t.match(await run('add', 'a.csv', 'absent'), { code: 1, stderr: /absent does not exist/ })
  t.match(await run('add', 'a.csv', '--attach-path-root', 'run'), { code: 1, stderr: /denied/ })
  t.strictSame(await box.session.list(), [])

  const added = await run('add', 'a.csv', 'b.gif')
  const records = await box.session.list()
  t.equal(added.stdout, `${(await box.session.describe(records)).text}\n`)
  t.strictSame(await json('ls'), records)
  t.match((await run('ls')).stdout, new RegExp(`^${id} +11 B +text/csv +a\\.csv\n`))
  t.match((await box.run(['session', 'ls'])).stdout, /^chat +2 files +113 B\n$/)

  t.match((await run('read', id)).stdout, /"view":"text".*\na,b\n1,\\u001b\[2J\n$/)
  t.match((await run('read', records[1].id)).stdout, /"view":"image".*\n\(image\/png, /)
  t.strictSame(await json('read', id, '--offset', '4', '--length', '6'), [
    await box.session.read(id, { offset: 4, length: 6 }),
  ])

  const path = join(box.memory, 'x.csv')
  t.equal(
    (await run('write', id, join(box.dir, 'memory/x.csv'))).stdout,
    `${path}\n`,
    'a ~ that the shell expanded',
  )
  t.equal(readFileSync(path, 'utf8'), TEXT)
  t.strictSame(await json('write', records[1].id, '~/memory/x.csv', '--overwrite'), [{ path, size: 102 }])
  t.match(await run('write', id, 'ipfs://'), { code: 1, stderr: /denied.*--allow-publish/ })

  await run('rm', id)
  t.strictSame(await box.session.list(), [records[1]])
  await run('rm')
  t.notOk(existsSync(box.folder))
})

t.test('a folder is added, searched and read', async (t) => {
  mkdirSync(join(box.dir, 'logs'))
  writeFileSync(join(box.dir, 'logs/a.log'), Buffer.from('start\nN\xeemes failed\nend\n', 'latin1'))
  writeFileSync(join(box.dir, 'logs/.env'), 'KEY=made-up')
  const { stdout, stderr } = await run('add', 'logs', 'logs/.env')
  t.match(stderr, /left out of logs\.zip: \.env .*\n.*\.env looks like a password.*session rm/)
  const [zip] = /[0-9a-f]{64}/.exec(stdout)
  const encoding = ['--encoding', 'windows-1252']
  t.match(
    (await run('search', zip, 'failed', '--context', '0', ...encoding)).stdout,
    /}\n\[member a\.log\]\n2:Nîmes failed\n$/,
  )
  t.match((await run('read', zip, '--member', 'a.log', '--tail', '1', ...encoding)).stdout, /}\n3:end\n$/)
  t.equal(
    (await run('write', zip, '~/memory/', '--member', 'a.log')).stdout,
    `${box.memory}/attachments/a.log\n`,
  )
  t.match(await run('read', zip, '--region', '1,2'), { code: 2, stderr: /X,Y,WIDTH,HEIGHT/ })
})

t.test('without a session', async (t) => {
  const { stderr } = await box.run(['session', 'add', 'a.csv'])
  const [, sessionId] = /--session (\S+)/.exec(stderr)
  t.strictSame(
    (await (await box.open({ sessionId })).list()).map((record) => record.id),
    [id],
  )
  t.match(await box.run(['session', 'read', id]), { code: 1, stderr: /--session/ })
  t.match(await box.run(['session', 'rm']), { code: 2, stderr: /--session/ })
})

t.test('a bad flag is a wrong call', async (t) => {
  t.match(await run('ls', '--session', '../other'), { code: 2, stderr: /session id/ })
  t.match(await box.run(['mcp', '--kubo-api', 'localhost']), { code: 2, stderr: /origin/ })
})
