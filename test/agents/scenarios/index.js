// Runs, one at a time, the scenarios for which all programs are named in the arguments. run.js starts it, in isolation.
import assert from 'node:assert/strict'
import { networkInterfaces } from 'node:os'
import t from 'tap'
import { claudeToCodex, codexFindsDaemon } from './daemon.js'
import { longWaitEndsInTime, receivesFiles } from './files.js'
import { claudeResumesAndClears, codexThreads, shellIsTheAgent } from './identity.js'
import { wakesWhenIdle } from './waking.js'

assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'start this through `npm run test:agents`')
// Codex will not work from a HOME under /tmp.
process.env.TMPDIR = '/run'

const { programs, grep } = JSON.parse(process.argv[2])
const forEach = (names, title, run) => names.map((name) => [[name], `${name}: ${title}`, (t) => run(t, name)])

const SCENARIOS = [
  ...forEach(programs, 'sees a picture, pages through a CSV, searches it and replies', receivesFiles),
  ...forEach(['claude', 'codex'], "a command in the agent's shell is that agent", shellIsTheAgent),
  ...forEach(['opencode'], 'a wait of 60 s ends before the call is given up', longWaitEndsInTime),
  [['claude'], 'claude: keeps its address through a resume and /clear', claudeResumesAndClears],
  [['codex'], 'codex: two threads are two agents, and one is resumed', codexThreads],
  [['codex'], 'codex: finds a running daemon with only HOME and PATH', codexFindsDaemon],
  [['claude', 'codex'], 'claude sends a file to codex, and gets its reply', claudeToCodex],
  ...forEach(['claude', 'codex'], 'with --wake, an idle window starts a turn', wakesWhenIdle),
]

t.setTimeout(0)
for (const [needs, title, run] of SCENARIOS) {
  if (needs.every((name) => programs.includes(name)) && title.includes(grep))
    t.test(title, { timeout: 600_000 }, run)
}
