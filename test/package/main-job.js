// node test/package/main-job.js COMMAND: two MCP agents pass a zip through the installed command at that path.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { sandbox, until } from '../support/daemon.js'
import { pdf, tallScreenshot, zipOf } from '../support/documents.js'

const command = resolve(process.argv[2])
const endings = []
const box = sandbox({ teardown: (work) => endings.push(work) })

/** Gives a function that calls one of that agent's tools, and returns the result's blocks. */
async function agent(label) {
  const client = new Client({ name: 'test', version: '1.0.0' })
  const args = ['mcp', '--as', label]
  await client.connect(new StdioClientTransport({ command, args, cwd: box.dir, env: box.env }))
  endings.unshift(() => client.close())
  async function call(name, input = {}) {
    const { isError, content } = await client.callTool({ name, arguments: input })
    assert.ok(!isError, content[0].text)
    return content
  }
  await call('list')
  return call
}

try {
  const daemon = box.launch(command, ['serve'])
  await until('the daemon', () => daemon.stdout.includes('XMSG_HTTP_SOCK='))
  const [alice, bob] = [await agent('alice'), await agent('bob')]

  const log = `${'ok\n'.repeat(5000)}FAILED checkout: the card was declined\n`
  const results = await zipOf({
    'report.pdf': pdf(['One test failed.']),
    'screenshot.png': await tallScreenshot(),
    'logs.zip': await zipOf({ 'run.log.zst': execFileSync('zstd', ['-c'], { input: log }) }),
  })
  writeFileSync(join(box.dir, 'results.zip'), results)
  await alice('send', { to: 'bob', text: 'The results.', attachments: [{ path: 'results.zip' }] })

  const [{ message_id }] = JSON.parse((await bob('inbox'))[0].text).messages
  const [, found] = await bob('search_attachment', { message_id, pattern: 'failed', context: 0 })
  assert.match(found.text, /\[member report.pdf\]\n\[page 1\]\n1:One test failed/)
  assert.match(found.text, /\[member logs.zip\/run.log.zst\]\n5001:FAILED checkout/)
  const [, picture] = await bob('read_attachment', { message_id, member: 'screenshot.png' })
  assert.equal(picture.type, 'image')
  console.log(`the line was found and the picture shown, on Node ${process.version}`)
} finally {
  for (const end of endings) await end()
}
