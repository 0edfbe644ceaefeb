// exFAT and the folders that a VM shares with its host answer link() with EPERM. Here strace does.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { connect } from '../../dist/client/index.js'
import { sandbox } from '../support/daemon.js'
import { needs } from '../support/store.js'

const REFUSE_LINKS = [
  '--seccomp-bpf',
  '-f',
  '-e',
  'trace=/^link(at)?$',
  '-e',
  'inject=/^link(at)?$:error=EPERM',
]

t.test(
  'files are saved, and still replace no other',
  needs('strace', '-o', '/dev/null', 'true'),
  async (t) => {
    const box = sandbox(t)
    await box.serve()
    const client = await connect({ as: 'bob', sockets: box.sockets, stateDir: box.stateDir })
    const ref = await client.attach({ name: 'a.txt', data: Buffer.from('sent') })
    const { message_id } = await client.send({ to: 'bob', text: 'a file', attachments: [ref] })
    await client.close()

    async function run(...args) {
      const result = await box.run([...args, '--as', 'bob'], {
        under: ['strace', '-o', 'trace', ...REFUSE_LINKS],
      })
      t.match(readFileSync(join(box.dir, 'trace'), 'utf8'), /EPERM.*INJECTED/, `${args[0]} met the refusal`)
      return result
    }
    const contentOf = (folder) =>
      readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')])
    const memory = join(box.stateDir, 'memory')
    const write = ['session', 'write', ref.sha256, '~/memory/a.txt', '--session', 'chat']

    for (const [args, folder] of [
      [['get', message_id, '-o', 'got'], join(box.dir, 'got')],
      [['inbox', '--save', 'saved'], join(box.dir, 'saved', message_id)],
      [write, memory],
    ]) {
      t.equal((await run(...args)).code, 0)
      t.strictSame(contentOf(folder), [['a.txt', 'sent']])
    }

    writeFileSync(join(memory, 'a.txt'), 'other')
    t.match(await run(...write), { code: 1, stderr: 'conflict' })
    t.strictSame(contentOf(memory), [['a.txt', 'other']])
  },
)
