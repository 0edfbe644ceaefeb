// The built `mcp` command, driven by the SDK's own client over stdio.
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { CLI } from './daemon.js'

/** The bytes of text in a result's blocks. */
export function textBytes(content) {
  return content.reduce((sum, { text = '' }) => sum + Buffer.byteLength(text), 0)
}

function caller(client, _meta) {
  async function content(name, input = {}, options = undefined) {
    const result = await client.callTool({ name, arguments: input, _meta }, options)
    if (!result.isError) return result.content
    const [{ text }] = result.content
    throw Object.assign(new Error(text), { code: text.split(':')[0] })
  }
  /** The JSON of a result's first block. */
  const call = async (...args) => JSON.parse((await content(...args))[0].text)
  /** Takes what is queued, and gives each message's text. */
  const texts = async (input) => (await call('inbox', input)).messages.map(({ text }) => text)
  return { content, call, texts }
}

/**
 * Starts a server in a sandbox, for an MCP client called `clientName`; `under` is a program to run it under.
 * A tool's error rejects `content` and `call`, with its `code` and whole text.
 */
export async function startMcp(t, box, args = [], options = {}) {
  const { cwd = box.dir, env, clientName = 'test', clientOptions, under = [] } = options
  const [command, ...rest] = [...under, process.execPath, CLI, 'mcp', ...args]
  const transport = new StdioClientTransport({ command, args: rest, cwd, env: { ...box.env, ...env } })
  const client = new Client({ name: clientName, version: '1.0.0' }, clientOptions)
  await client.connect(transport)
  t.teardown(() => client.close())
  return {
    client,
    pid: transport.pid,
    ...caller(client),
    /** Makes calls as Codex does for one of its threads. */
    thread: (threadId) => caller(client, { threadId }),
    close: () => client.close(),
  }
}
