// What an MCP server holds, with its helper processes, while and after it shows large images.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import sharp from 'sharp'
import { connect } from '../../../dist/client/index.js'
import { until } from '../../support/daemon.js'
import { startMcp } from '../../support/mcp.js'
import { withSandboxes } from '../measure.js'

function childrenOf(pid) {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean)
}

function residentMebibytes(pid) {
  try {
    const own = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024
    return childrenOf(pid).reduce((sum, child) => sum + residentMebibytes(child), own)
  } catch {
    return 0 // It has just ended.
  }
}

const plain = (width, height, red) =>
  sharp({ create: { width, height, channels: 3, background: { r: red, g: 0, b: 0 } } })

const imageRow = {
  name: 'image memory',
  rounds: 1,
  run: () =>
    withSandboxes(async (newBox) => {
      const box = newBox()
      await box.serve()
      const mcp = await startMcp({ teardown() {} }, box, ['--as', 'reader'])
      await mcp.call('inbox')
      const sender = await connect({ as: 'sender', sockets: box.sockets, stateDir: box.stateDir })
      async function receive(data) {
        const attachments = [await sender.attach({ name: 'image', data: await data })]
        return {
          message_id: (await sender.send({ to: 'reader', text: 'image', attachments })).message_id,
          index: 0,
        }
      }
      const show = async (file) => assert.equal((await mcp.call('read_attachment', file)).view, 'image')
      const photo = await receive(plain(9000, 6700, 0).jpeg({ progressive: true }).toBuffer())
      const plots = []
      for (let red = 0; red < 8; red++)
        plots.push(await receive(plain(4000, 3000, red).png({ progressive: true }).toBuffer()))

      const before = residentMebibytes(mcp.pid)
      let peak = before
      const watch = setInterval(() => (peak = Math.max(peak, residentMebibytes(mcp.pid))), 20)
      for (let count = 0; count < 4; count++) await show(photo)
      await Promise.all(plots.map(show))
      clearInterval(watch)
      await until('the helper to end', () => childrenOf(mcp.pid).length === 0)
      const after = residentMebibytes(mcp.pid)
      await Promise.all([sender.close(), mcp.close()])

      const work = 'a 60-megapixel JPEG four times, then eight large PNGs at once, MiB'
      return [
        {
          table: 'images',
          work: `Memory added at the peak: ${work}`,
          samples: { ours: [peak - before] },
          atMost: 512,
        },
        {
          table: 'images',
          work: 'Memory still added afterwards, MiB',
          samples: { ours: [after - before] },
          atMost: 32,
        },
      ]
    }),
}

export const rows = [imageRow]
