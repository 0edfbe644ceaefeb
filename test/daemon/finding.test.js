import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { commands } from '../support/commands.js'
import { sandbox } from '../support/daemon.js'

const RECORD = '.local/state/xmsg-attachments/daemon.json'

/** What Codex gives a server. TMPDIR keeps the default folder inside the sandbox. */
const onlyHomeAndPath = (box) => ({ XDG_RUNTIME_DIR: undefined, XDG_STATE_HOME: undefined, TMPDIR: box.dir })

async function doctor(box, env) {
  const { code, stdout } = await box.run(['doctor', '--as', 'alice', '--json'], { env })
  const findings = JSON.parse(stdout)
  return { code, ...findings, places: findings.looked.map(({ source, answers }) => [source, answers]) }
}

/** An `xmsg` on PATH that notes its arguments, prints `output`, and finds fault as a doctor may. */
function xmsgOnPath(box, output) {
  mkdirSync(join(box.dir, 'bin'), { recursive: true })
  const script = `#!/bin/sh\necho "$@" >> "${box.dir}/asked"\necho '${output}'\nexit 1\n`
  writeFileSync(join(box.dir, 'bin/xmsg'), script, { mode: 0o755 })
  return { PATH: `${box.dir}/bin:${box.env.PATH}` }
}

t.test('a daemon on the default sockets', async (t) => {
  const box = sandbox(t)
  await box.serve(['--max-attachment-bytes', '3MiB'])
  const env = xmsgOnPath(box, '{}')

  t.test('is found through its record by a command that has only HOME and PATH', async (t) => {
    const found = await doctor(box, { ...env, ...onlyHomeAndPath(box) })
    t.strictSame(found.places, [
      ['default', false],
      ['record', true],
    ])
    t.strictSame(found.looked[1].sockets, box.sockets)
    t.strictSame([found.code, found.ok, found.advice], [0, true, []])
    t.notOk(existsSync(join(box.dir, 'asked')), 'xmsg is not run')
  })

  t.test('keeps the record when a second one starts', async (t) => {
    const other = { XDG_RUNTIME_DIR: join(box.dir, 'other'), XDG_STATE_HOME: join(box.dir, 'other') }
    await (await box.serve([], { env: other })).stop()
    t.strictSame(JSON.parse(commands(box).read(RECORD)), { http_socket: box.sockets.http })
  })

  t.test('is described by doctor', async (t) => {
    commands(box).write('.config/xmsg-attachments/env', 'XMSG_LOG_LEVEL=warn\n')
    const { code, stdout } = await box.run(['doctor', '--as', 'alice'])
    const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url)))
    t.equal(code, 0)
    t.match(stdout, `looked at  ${box.sockets.agent} (the default): found\ndaemon     ${version}, as node `)
    t.match(stdout, /^settings +\S+\/env: XMSG_LOG_LEVEL$/m)
    t.match(stdout, /^limits +3\.0 MiB a file, 8 files and 64\.0 KiB of text a message$/m)
    t.match(stdout, /^you are +alice \(\S+@\S+\)\n\nMessaging works\.\n$/m)
  })

  t.test('does not stand in for sockets that the user names', async (t) => {
    const named = await doctor(box, { XMSG_AGENT_SOCK: join(box.dir, 'elsewhere.sock') })
    t.strictSame([named.code, named.places], [1, [['named', false]]])
    const partly = await doctor(box, { XMSG_HTTP_SOCK: join(box.dir, 'elsewhere.sock') })
    t.equal(partly.code, 1)
    t.match(partly.advice[0], /^unavailable: .*elsewhere\.sock/)
  })
})

t.test('when nothing else answers, an xmsg on PATH is asked', async (t) => {
  const box = sandbox(t)
  const http = join(box.dir, 'xmsg-0-ab12/http.sock')
  const flags = ['agent', 'register', 'http'].flatMap((name) => [
    `--${name}-sock`,
    `${dirname(http)}/${name}.sock`,
  ])
  await box.serve([...flags, '--no-attachments'])
  t.notOk(existsSync(join(box.dir, RECORD)), 'a daemon on named sockets leaves no record')

  const found = await doctor(box, xmsgOnPath(box, JSON.stringify({ http_socket: http })))
  t.strictSame(
    [found.code, found.places],
    [
      0,
      [
        ['default', false],
        ['record', false],
        ['xmsg', true],
      ],
    ],
  )
  t.equal(commands(box).read('asked', 'utf8'), 'doctor --json\n', 'once')
  t.strictSame(found.advice, ['The daemon carries no files: it runs with --no-attachments.'])
})

t.test('with a damaged record and an xmsg that prints no JSON, doctor says what to do', async (t) => {
  const box = sandbox(t)
  commands(box).write(RECORD, '{"http_so')
  const { code, stdout } = await box.run(['doctor'], { env: xmsgOnPath(box, 'unknown command') })
  t.equal(code, 1)
  t.strictSame(stdout.match(/(?<=^looked at +)\S.*/gm), [
    `${box.sockets.agent} (the default): no daemon`,
    `the record ${join(box.dir, RECORD)}: names no socket`,
    '`xmsg doctor --json`: names no socket',
  ])
  t.match(stdout, /Messaging would fail\.\nunavailable: .*xmsg-attachments serve.*\n.*--start-daemon/)
})
