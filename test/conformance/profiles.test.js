import t from 'tap'
import { loadCases } from '../../dist/conformance/cases.js'
import { sandbox } from '../support/daemon.js'

t.test('the bundled host passes both profiles', async (t) => {
  const { code, stdout, stderr } = await sandbox(t).run(['conformance', '--timeout', '60'])
  const points = stdout.split(/^(?=ok |not ok |# )/m).filter((part) => /^(not )?ok /.test(part))
  const cases = loadCases()
  for (const [index, { title }] of cases.entries())
    t.equal(points[index], `ok ${index + 1} - ${title}\n`, title)
  t.ok(stdout.startsWith(`TAP version 14\n1..${cases.length}\n`))
  t.equal(stderr, '')
  t.equal(code, 0)
})
