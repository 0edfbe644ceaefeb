import { fileURLToPath } from 'node:url'
import t from 'tap'
import { loadCases } from '../../dist/conformance/cases.js'
import { Suite } from '../../dist/conformance/suite.js'
import { FAULTS } from './faults.js'

const DAEMON = fileURLToPath(new URL('faulty-daemon.js', import.meta.url))
const cases = loadCases()
const titled = (...titles) => cases.filter(({ title }) => titles.includes(title))

/** The failure of each case, or undefined. */
async function verdicts(t, fault, chosen) {
  // Coverage of a bent daemon would count for nothing, and is slow to write.
  const suite = new Suite(`NODE_V8_COVERAGE= exec '${process.execPath}' '${DAEMON}' serve ${fault}`, 60)
  t.teardown(() => suite.destroy())
  const found = []
  await suite.run(chosen, (_, failure) => found.push(failure?.facts))
  return found
}

t.jobs = 2
t.setTimeout(600_000)

t.test('without a fault, the same daemon passes every one of these cases', async (t) => {
  const titles = Object.values(FAULTS).map(({ breaks }) => breaks)
  t.strictSame(
    await verdicts(t, '', titled(...titles)),
    titles.map(() => undefined),
  )
})

for (const [fault, { breaks, step }] of Object.entries(FAULTS)) {
  t.test(`${fault} fails “${breaks}”`, async (t) => {
    const [failure] = await verdicts(t, fault, titled(breaks))
    t.equal(failure?.step, step, 'at the step that tests the rule', { failure })
    t.ok(failure?.actual, 'for what the daemon answered')
  })
}

t.test('a case that missed its moment runs again with longer lifetimes', async (t) => {
  const testCase = {
    settings: { XMSG_REPLY_TTL: '100' },
    actors: { alice: 'agent' },
    steps: [
      { do: 'wait', with: { seconds: 0.01 } },
      { who: 'alice', do: 'attach', with: { name: 'a', data: '' } },
    ],
  }
  t.strictSame(await verdicts(t, 'dawdles', [testCase]), [undefined])
})
