// Logs in the shapes that common tools print, with known causes.

/** Gives a function that picks a whole number below its argument. The same seed gives the same numbers. */
export function picker(seed) {
  let state = seed + Number(process.env.TEST_SEED ?? 1) * 7919
  return (below) => Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * below)
}

const SYLLABLES = 'ba ko ri mu ten sol vi na por gu lex di ran mo shi zu'.split(' ')
/** One of 65,536 words, the same for the same number. */
const nameOf = (number) => [0, 4, 8, 12].map((shift) => SYLLABLES[(number >> shift) & 15]).join('')
const hex = (pick, length) => Array.from({ length }, () => pick(16).toString(16)).join('')
const uuid = (pick) => [8, 4, 4, 4, 12].map((length) => hex(pick, length)).join('-')

/** For each tool: its command, a routine line, and a failure whose lines with `!` are the ones that a reader needs. */
export const TOOLS = {
  pytest: {
    command: 'pytest -v',
    routine: (name) => `tests/test_${name}.py::test_error_is_raised_for_${name} PASSED [ 41%]`,
    failure: `=================================== FAILURES ===================================
!______________________________ test_invoice_total ______________________________

    def test_invoice_total():
        invoice = make_invoice(lines=3)
!>       assert invoice.total == Decimal("30.00")
!E       AssertionError: assert Decimal('29.99') == Decimal('30.00')

!tests/test_billing.py:88: AssertionError`,
    end: '!=================== 1 failed, 2999 passed in 61.02s ===================',
  },
  cargo: {
    command: 'cargo build --locked',
    routine: (name) => `   Compiling ${name}-error v0.3.1`,
    failure: `!error[E0382]: borrow of moved value: \`config\`
!  --> src/server.rs:41:20
   |
38 |     spawn(config);
   |           ------ value moved here
!41 |     println!("{}", config.port);
   |                    ^^^^^^^^^^^ value borrowed here after move`,
    end: '!error: could not compile `gateway` (lib) due to 1 previous error',
  },
  maven: {
    command: 'mvn -B verify',
    routine: (name, ms) =>
      `[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.${ms} s - in org.shop.${name}Test`,
    failure: `![ERROR] refundsTwice(org.shop.RefundTest)  Time elapsed: 0.02 s  <<< FAILURE!
!org.opentest4j.AssertionFailedError: expected: <1> but was: <2>
\tat org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
!\tat org.shop.RefundTest.refundsTwice(RefundTest.java:57)`,
    end: '![ERROR] Tests run: 12000, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE',
  },
  gcc: {
    command: 'make -j8',
    routine: (name, _ms, n) =>
      n % 9 > 0
        ? `gcc -O2 -Wall -Werror=format -c src/${name}.c -o build/${name}.o`
        : `src/${name}.c:12:7: warning: unused variable '${name}' [-Wunused-variable]`,
    failure: `!src/net/socket.c: In function 'open_listener':
!src/net/socket.c:204:15: error: 'SO_REUSEPORT_LB' undeclared (first use in this function)
!  204 |   int option = SO_REUSEPORT_LB;
      |                ^~~~~~~~~~~~~~~`,
    end: '!make: *** [Makefile:31: build/socket.o] Error 1',
  },
  go: {
    command: 'go test -v ./...',
    routine: (name, ms, n) => (n % 2 ? `=== RUN   Test${name}Fails` : `--- PASS: Test${name} (0.${ms}s)`),
    failure: `=== RUN   TestLeaseRenewal
!    lease_test.go:73: got 2 holders, want 1
!--- FAIL: TestLeaseRenewal (0.31s)`,
    end: '!FAIL\texample.test/cluster/lease\t4.113s',
  },
  jest: {
    command: 'npx jest',
    routine: (name, ms) => `    \x1b[32m✓\x1b[39m shows an error when ${name} is missing (${ms} ms)`,
    failure: `!\x1b[31mFAIL\x1b[39m src/cart.test.ts
!  ● Cart › applies a coupon once

    expect(received).toBe(expected) // Object.is equality

!    Expected: 90
!    Received: 81

!      at Object.<anonymous> (src/cart.test.ts:27:24)`,
    end: '!Tests:       1 failed, 2999 passed, 3000 total',
  },
  docker: {
    command: 'docker build .',
    routine: (name, ms) => `#7 ${ms}.1 Setting up lib${name}-error0:amd64 (1.46-1) ...`,
    failure: `!#8 [4/6] RUN apt-get install -y libvips42-dev
#8 0.412 Reading package lists...
!#8 0.977 E: Unable to locate package libvips42-dev`,
    end: '!ERROR: failed to solve: process "/bin/sh -c apt-get install -y libvips42-dev" did not complete successfully: exit code: 100',
  },
}

/** A run of 3,700 timed lines. Its failure is in the middle of the tool's output. `causes` are the lines that tell of it. */
export function ciRun({ command, routine, failure, end }, { fails, seed = fails ? 1 : 2 }) {
  const pick = picker(seed)
  const many = (count, line) =>
    Array.from({ length: count }, (_, n) => line(nameOf(n * 17), 100 + pick(900), n))
  const work = many(3000, routine)
  // Parallel jobs finish in another order each time.
  work.push(...work.splice(0, pick(50)))
  if (fails) work.splice(1800, 0, ...failure.split('\n'))
  const lines = [
    `Job ${uuid(pick)} on worker ${pick(90)}, pid ${pick(30_000)}, in /tmp/${nameOf(pick(65_536))}`,
    ...many(600, (name, ms) => `Fetched ${name} (${ms} kB) in ${pick(900)}ms, digest ${hex(pick, 12)}`),
    'warning: could not restore the cache, continuing without it',
    `${fails ? '!' : ''}$ ${command}`,
    ...work,
    ...(fails ? [...end.split('\n'), '!Process completed with exit code 1.'] : ['Done.']),
    ...many(100, (name) => `Removing volume ${name}`),
  ]
  const time = (n) => new Date(1.7e12 + seed * 1e8 + n * 37).toISOString()
  return {
    log: lines.map((line, n) => `${time(n)} ${line.replace(/^!/, '')}\n`).join(''),
    causes: lines
      .filter((line) => line.startsWith('!'))
      // eslint-disable-next-line no-control-regex
      .map((line) => line.replace(/^!|\x1b\[\d+m/g, '').trim()),
  }
}

export const FIRST_CAUSE = 'INFO  [settings] reloaded: the pool now holds 5 connections, down from 50'

/**
 * A service's log of about `size` bytes, in pieces. One line in 25 is a routine warning or error, and its users'
 * names make most lines unlike any other. Six tenths in stands FIRST_CAUSE, after which requests time out.
 */
export function* serviceLog(size, seed = 3) {
  const pick = picker(seed)
  const user = () => nameOf(pick(65_536))
  const page = () => nameOf(pick(40))
  const others = [
    () => `WARN  [cache] slow lookup of ${page()} took ${pick(900)} ms`,
    () => `WARN  [auth] token of ${user()} expires in ${pick(60)} s`,
    () => `ERROR [mail] could not deliver to ${user()}@example.test: mailbox full`,
    () => `ERROR [http] GET /${page()}/${pick(9999)} status=404 user=${user()}`,
  ]
  let [bytes, number, isTroubled] = [0, 0, false]
  function entry() {
    if (!isTroubled && bytes > size * 0.6) return ((isTroubled = true), FIRST_CAUSE)
    if (isTroubled && pick(400) === 0)
      return `ERROR [db] timed out after ${pick(9000)} ms waiting for a connection`
    if (pick(20_000) === 0) return `INFO  [cron] finished ${user()} ${user()}`
    if (pick(25) === 0) return others[pick(4)]()
    return `INFO  [http] GET /${page()}/${pick(9999)} status=200 user=${user()} request=${pick(2 ** 30).toString(16)} in ${pick(300)} ms`
  }
  while (bytes < size) {
    const time = new Date(1.7e12 + number++ * 10_000).toISOString().slice(0, 20)
    const piece = Buffer.from(
      Array.from({ length: 1000 }, (_, n) => `${time}${String(n).padStart(3, '0')}Z ${entry()}\n`).join(''),
    )
    bytes += piece.length
    yield piece
  }
}
