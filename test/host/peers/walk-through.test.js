import { readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { freePort } from '../../../dist/conformance/waiting.js'
import { CLI, sandbox } from '../../support/daemon.js'

t.test("the manual's commands pair two nodes, and send a file", async (t) => {
  const boxes = { server: sandbox(t), laptop: sandbox(t) }
  for (const box of Object.values(boxes)) symlinkSync(CLI, join(box.dir, 'xmsg-attachments'))
  await Promise.all(Object.values(boxes).map((box) => box.serve()))
  writeFileSync(join(boxes.laptop.dir, 'build.log'), 'FAILED test_login\n')
  const page = readFileSync(new URL('../../../docs/peers.md', import.meta.url), 'utf8')
  const address = `127.0.0.1:${await freePort()}`

  let printed = ''
  for (const [, machine, line] of page.matchAll(/^(server|laptop)\$ (.*)/gm)) {
    const box = boxes[machine]
    const command = line.replaceAll(/\S+:7800/g, address).replace('CODE', printed.trim())
    const env = { PATH: [box.dir, dirname(process.execPath), process.env.PATH].join(':') }
    const { code, stdout, stderr } = await box.launch('sh', ['-c', command], { env }).exited
    t.equal(code, 0, line, { stderr })
    printed = stdout
  }
  t.match(printed, /name="build.log".*Why is the build red\?/s)
})
