// Large files of which a reader needs a small part: a HAR, a test report, a manual and a screenshot.
import sharp from 'sharp'

/** Of about `size` bytes. Requests 700, 1400 and 2100 of its 2,500 failed. */
export function har(size, indent) {
  const failures = { 700: [500, 'the ledger is locked'], 1400: [403, 'no such scope'], 2100: [0, ''] }
  const entries = Array.from({ length: 2500 }, (_, n) => {
    const [status, text] = failures[n] ?? [200, `é error ${'x'.repeat(size / 2500)}`]
    return {
      request: { method: 'GET', url: `https://shop.example.test/api/item/${n}`, headers: [] },
      response: { status, content: { text }, ...(status === 0 && { _error: 'net::ERR_TIMED_OUT' }) },
    }
  })
  return JSON.stringify({ log: { version: '1.2', entries } }, undefined, indent)
}

/** Of its 5,000 tests, 1234 failed, 4321 had an error, and 7 was skipped. */
export function junit(lineEnd = '\n') {
  const outcomes = {
    7: '<skipped/>',
    1234: '<failure message="expected 3 &lt; 2" type="AssertionError">at CartTest.java:41</failure>',
    4321: '<error type="IOException"><![CDATA[the disk is full]]></error>',
  }
  const cases = Array.from(
    { length: 5000 },
    (_, n) => `<testcase classname="shop.Café" name="failure_${n}">${outcomes[n] ?? ''}</testcase>`,
  )
  return ['<?xml version="1.0"?>', '<testsuites><testsuite>', ...cases, '</testsuite></testsuites>'].join(
    lineEnd,
  )
}

/** The texts of 200 pages under a running header. Page 137 is on the pump's seal. */
export function manualPages() {
  return Array.from({ length: 200 }, (_, at) => {
    const [title, fact] =
      at === 136
        ? ['Replacing the seal', 'Tighten it to 14 Nm.']
        : [`Step ${'abcdefghijklmnopqrst'[at % 20]}`, '']
    return `Pump manual, page ${at + 1}\n${title}\n${'Keep the housing dry and the cable clear of the floor.\n'.repeat(4)}${fact}`
  })
}

/** A sharp pipeline over a page of thin dark and coloured strokes, like text. `marks` are `[x, y, width, height, colour]`. */
export function screenshot(marks = [], { width = 800, height = 600 } = {}) {
  const strokes = Array.from({ length: 1500 }, (_, n) => [
    20 + (n % 100) * 7,
    20 + Math.floor(n / 100) * 24,
    1 + (n % 3),
    6 + (n % 7),
    ['#111', '#d00', '#04c'][Math.floor(n / 100) % 3],
  ])
  const shapes = [[0, 0, width, height, '#fff'], ...strokes, ...marks].map(
    ([x, y, across, down, fill]) =>
      `<rect x="${x}" y="${y}" width="${across}" height="${down}" fill="${fill}"/>`,
  )
  return sharp(Buffer.from(`<svg width="${width}" height="${height}">${shapes.join('')}</svg>`))
}
