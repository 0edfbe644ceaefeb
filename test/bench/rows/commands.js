// How long an agent waits for a command, beside a Node that does nothing.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CLI } from '../../support/daemon.js'
import { interleave, seconds, withSandboxes } from '../measure.js'

const COMMANDS = {
  '`who`': ['who', '--as', 'alice'],
  '`send` of a small file': ['send', 'alice', 'note.txt', '--as', 'alice'],
}

const commandsRow = {
  name: 'commands',
  rounds: 25,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const box = newBox()
      await box.serve()
      writeFileSync(join(box.dir, 'note.txt'), 'Meet at noon.\n')
      const lines = []
      for (const [work, args] of Object.entries(COMMANDS)) {
        const contenders = [
          { name: 'ours', args: [CLI, ...args] },
          { name: '`node -e 0`', args: ['-e', '0'] },
        ]
        const { ms } = await interleave(contenders, { rounds, warmUps: 2 }, async ({ args }) => {
          const run = async () => assert.equal((await box.launch(process.execPath, args).exited).code, 0)
          return { ms: 1000 * (await seconds(run)) }
        })
        lines.push({ table: 'start-up', work: `${work}, ms`, samples: ms, atMostTimes: 3 })
      }
      return lines
    }),
}

export const rows = [commandsRow]
