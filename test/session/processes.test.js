import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { until } from '../support/daemon.js'
import { filesIn, SESSION_MODULE, sessionBox, sha256 } from '../support/session.js'

/** Runs `body` in a process that has the session open. It kills itself after its `killAfter`th link or rename. */
function inProcess(box, body, { limits, killAfter = 0 } = {}) {
  const script = `
    import fs from 'node:fs/promises'
    import { syncBuiltinESMExports } from 'node:module'
    let left = ${killAfter}
    for (const name of ['link', 'rename']) {
      const real = fs[name]
      fs[name] = (...args) => real(...args).then(() => --left === 0 && process.kill(process.pid, 'SIGKILL'))
    }
    syncBuiltinESMExports()
    const { openSession } = await import(${JSON.stringify(SESSION_MODULE)})
    const session = await openSession(${JSON.stringify({ sessionId: 'chat', limits })})
    ${body}`
  return box.launch(process.execPath, ['--input-type=module', '-e', script], { keepStdin: true })
}

const filesOf = (records) => ['.lock', ...records.flatMap(({ id }) => [`${id}.bin`, `${id}.json`])].sort()

t.test('two processes that add at once keep the limits', async (t) => {
  const box = await sessionBox(t)
  const body = (who) => `
    console.log('ready')
    for await (const _ of process.stdin);
    const texts = Array.from({ length: 30 }, (_, n) => (n % 3 ? '${who}' : 'both') + n)
    const adding = texts.map((text) => session.add({ name: '${who}', data: Buffer.from(text) }))
    console.log(JSON.stringify(await Promise.all(adding.map((add) => add.catch((error) => error.code)))))`
  const writers = ['a', 'b'].map((who) => inProcess(box, body(who), { limits: { maxFiles: 35 } }))
  await until('both to be ready', () => writers.every(({ stdout }) => stdout.includes('ready')))
  for (const { child } of writers) child.stdin.end()
  const outputs = await Promise.all(writers.map(({ exited }) => exited))
  const results = outputs.flatMap(({ stdout }) => JSON.parse(stdout.split('\n')[1]))

  const records = await box.session.list()
  t.equal(records.length, 35)
  const distinct = (values) => [...new Set(values.map((value) => JSON.stringify(value)))].sort()
  t.strictSame(
    distinct(results),
    distinct([...records, 'storage_full']),
    'each answer is the one stored record',
  )
  t.ok(records.every(({ id }) => sha256(readFileSync(join(box.folder, `${id}.bin`))) === id))
  t.strictSame(filesIn(box.folder), filesOf(records))
})

t.test('a kill while the bytes arrive', async (t) => {
  const box = await sessionBox(t)
  const writer = inProcess(box, `await session.add({ name: 'half', data: process.stdin })`)
  writer.child.stdin.write('the first half')
  const part = await until('the partial file', () => {
    return filesIn(box.folder).find((name) => readFileSync(join(box.folder, name)).length > 0)
  })
  await box.open()
  t.strictSame(filesIn(box.folder), [part], "a live writer's file is left alone")
  await writer.stop('SIGKILL')
  t.strictSame(await box.session.list(), [])
  await box.open()
  t.strictSame(filesIn(box.folder), [])
})

t.test('a kill between the bytes and the record', async (t) => {
  const box = await sessionBox(t)
  const adding = `await session.add({ name: 'a', data: Buffer.from('a') })`
  t.equal((await inProcess(box, adding, { killAfter: 1 }).exited).signal, 'SIGKILL')
  t.strictSame(filesIn(box.folder), ['.lock', `${sha256('a')}.bin`])
  t.strictSame(await box.session.list(), [])
  await t.rejects(box.session.read(sha256('a')), { code: 'not_found' })
  await box.open()
  t.strictSame(filesIn(box.folder), ['.lock'])
})

for (const [target, steps] of [
  [{ name: 'a.txt' }, 4],
  [{ memoryPath: 'a.txt' }, 3],
]) {
  t.test(`a kill at each step of a commit to ${JSON.stringify(target)}`, async (t) => {
    for (let killAfter = 1; killAfter <= steps; killAfter++) {
      const box = await sessionBox(t)
      const { uploadId } = await box.session.beginFileUpload({ size: 5, target })
      await box.session.appendFileUploadChunk({ uploadId, offset: 0, data: Buffer.from('whole') })
      const commit = { uploadId, sha256: sha256('whole') }
      const committing = `await session.commitFileUpload(${JSON.stringify(commit)})`
      t.equal((await inProcess(box, committing, { killAfter }).exited).signal, 'SIGKILL')

      const visible = async () => [
        ...(await box.session.list()).map(({ id }) => readFileSync(join(box.folder, `${id}.bin`), 'utf8')),
        ...filesIn(box.memory).map((name) => readFileSync(join(box.memory, name), 'utf8')),
      ]
      t.match((await visible()).join(), /^(whole)?$/)
      t.has(await (await box.open()).commitFileUpload(commit), { size: 5 })
      t.strictSame(await visible(), ['whole'])
      const rest = filesIn(box.folder).filter((name) => !/^\.uploads\/.*\/(state|lock)$/.test(name))
      t.strictSame(rest, filesOf(await box.session.list()))
    }
  })
}
