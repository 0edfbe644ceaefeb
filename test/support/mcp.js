// The built `mcp` command, driven by the SDK's own client over stdio.
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { CLI } from './daemon.js'

/** Starts a server in a sandbox. A tool's error rejects `content` and `call`, with its `code` and whole text. */
export async function startMcp(t, box, args = [], { cwd = box.dir, env, clientOptions } = {}) {
  const [command, ...rest] = [process.execPath, CLI, 'mcp', ...args]
  const client = new Client({ name: 'test', version: '1.0.0' }, clientOptions)
  await client.connect(new StdioClientTransport({ command, args: rest, cwd, env: { ...box.env, ...env } }))
  t.teardown(() => client.close())

  async function content(name, input = {}, options = undefined) {
    const result = await client.callTool({ name, arguments: input }, options)
    if (!result.isError) return result.content
    const [{ text }] = result.content
    throw Object.assign(new Error(text), { code: text.split(':')[0] })
  }

  return {
    client,
    content,
    /** The JSON of a result's first block. */
    call: async (...call) => JSON.parse((await content(...call))[0].text),
    /** Takes what is queued, and gives each message's text. */
    texts: async (input) =>
      JSON.parse((await content('inbox', input))[0].text).messages.map(({ text }) => text),
    close: () => client.close(),
  }
}
