// How long an agent program waits for the MCP server's tool list, and what an idle server holds.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { interleave, seconds, settle, withSandboxes } from '../measure.js'

const HELLO = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } }

/** Starts a server, and speaks to it as a client does: each request after the last one's answer. */
async function listTools(box) {
  const server = box.start(['mcp'], { keepStdin: true })
  const write = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  let id = 0
  async function request(method, params) {
    write({ id: ++id, method, params })
    while (server.stdout.split('\n').length <= id) await once(server.child.stdout, 'data')
    return JSON.parse(server.stdout.split('\n')[id - 1]).result
  }
  await request('initialize', HELLO)
  write({ method: 'notifications/initialized' })
  assert.ok((await request('tools/list')).tools.length > 0)
  return { server, request }
}

async function measureServer(box) {
  let started
  const ms = 1000 * (await seconds(async () => (started = await listTools(box))))
  const { server, request } = started
  assert.equal((await request('tools/call', { name: 'inbox' })).isError, undefined)
  await settle([server])
  const mebibytes =
    /VmRSS:\s*(\d+) kB/.exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1] / 1024
  await server.stop()
  return { ms, mebibytes }
}

async function measureBareNode(box) {
  return { ms: 1000 * (await seconds(() => box.launch(process.execPath, ['-e', '0']).exited)) }
}

const mcpRow = {
  name: 'mcp start',
  rounds: 12,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const box = newBox()
      await box.serve()
      const contenders = [
        { name: 'ours', measure: measureServer },
        { name: '`node -e 0`', measure: measureBareNode },
      ]
      const { ms, mebibytes } = await interleave(contenders, { rounds, warmUps: 1 }, ({ measure }) =>
        measure(box),
      )
      return [
        { table: 'start-up', work: '`mcp`, to its tool list, ms', samples: ms, atMostTimes: 11 },
        {
          table: 'start-up',
          work: '`mcp`, connected and idle, MiB',
          samples: { ours: mebibytes.ours },
          atMost: 90,
        },
      ]
    }),
}

export const rows = [mcpRow]
