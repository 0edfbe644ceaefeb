import { once } from 'node:events'
import { readFileSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { dirname, join } from 'node:path'
import t from 'tap'
import { CLI, sandbox } from '../../support/daemon.js'
import { needs } from '../../support/store.js'

const openssl = needs('openssl', 'version')

t.test(
  "the manual's commands take two nodes from certificates to a file and an answer",
  openssl,
  async (t) => {
    const box = sandbox(t)
    symlinkSync(CLI, join(box.dir, 'xmsg-attachments'))
    const page = readFileSync(new URL('../../../docs/peers.md', import.meta.url), 'utf8')
    let script = [...page.matchAll(/^```sh\n(.*?)^```/gms)].map(([, commands]) => commands).join('')

    const servers = [createServer(), createServer()]
    for (const [index, server] of servers.entries()) {
      await once(server.listen(0, '127.0.0.1'), 'listening')
      script = script.replaceAll(`:780${index + 1}`, `:${server.address().port}`)
    }
    await Promise.all(servers.map((server) => once(server.close(), 'close')))

    const env = { PATH: [box.dir, dirname(process.execPath), process.env.PATH].join(':') }
    const cleanUp = `trap 'kill $east $west 2>/dev/null || true' EXIT\n`
    const { code, stdout, stderr } = await box.launch('bash', ['-ec', cleanUp + script], { env }).exited
    t.equal(code, 0, stderr)
    t.match(stdout, /^pin +[0-9a-f]{64}\nnode +[a-z2-7]{16}$/m)
    t.match(stdout, /^FAILED test_login$/m)
    t.match(stdout, /The login test fails\.\s*$/)
  },
)
