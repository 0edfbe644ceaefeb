import sharp from 'sharp'
import t from 'tap'
import { pagesOf } from '../../dist/views/pictures/geometry.js'
import { tallScreenshot } from '../support/documents.js'
import { colourAt, sizeOf } from '../support/pictures.js'
import { flat, readingBox } from '../support/reading.js'
import { noise } from '../support/session.js'

const { read, session, idOf } = await readingBox(t)
const pixelsOf = (pipeline) => pipeline.raw().toBuffer()

t.test('a tall screenshot offers pages, and the last is its bottom at full size', async (t) => {
  const file = await tallScreenshot()
  const first = await read(file)
  t.match(first, { view: 'image', width: 1440, height: 9000, pages: 5, reason: /page 1 to 5/ })
  t.strictSame(await sizeOf(first.image), [320, 2000])
  t.match((await read(file, { page: 1 })).reason, /next part is page 2/)
  const bottom = await pixelsOf(sharp(file).extract({ left: 0, top: 7000, width: 1440, height: 2000 }))
  t.ok(bottom.equals(await pixelsOf(sharp((await read(file, { page: 5 })).image))))
  await t.rejects(read(file, { page: 6 }), { code: 'bad_request', detail: /pages 1 to 5/ })
  await t.rejects(read(file, { page: 1, region: [0, 0, 9, 9] }), { code: 'bad_request', detail: /not both/ })
})

t.test('pages cover a long image from end to end, and overlap', async (t) => {
  for (const [short, long] of [
    [1, 4001],
    [1440, 5800],
    [1440, 5801],
    [2880, 18_000],
    [390, 60_000],
  ]) {
    const down = pagesOf({ width: short, height: long })
    t.strictSame([down[0][1], down.at(-1)[1] + down.at(-1)[3]], [0, long])
    t.ok(down.slice(1).every(([, y], index) => down[index][1] + down[index][3] - y >= 99))
    t.strictSame(
      pagesOf({ width: long, height: short }),
      down.map(([x, y, width, height]) => [y, x, height, width]),
    )
  }
  t.strictSame([pagesOf({ width: 100, height: 4000 }), pagesOf({ width: 3000, height: 6000 })], [[], []])
})

t.test('a region counts the pixels of the upright image, and stops at its edge', async (t) => {
  // Stored on its side, with blue at the left: upright, that is the top.
  const stored = sharp({ create: { width: 32, height: 32, channels: 3, background: 'red' } }).extend({
    left: 32,
    background: 'blue',
  })
  const file = await stored.withMetadata({ orientation: 6 }).png().toBuffer()
  const top = await read(file, { region: [4, 0, 10, 20] })
  t.strictSame(
    [top.width, top.height, await sizeOf(top.image), await colourAt(top.image, 9, 19)],
    [32, 64, [10, 20], [0, 0, 255]],
  )
  const rest = await read(file, { region: [0, 40, 500, 500] })
  t.strictSame(
    [await sizeOf(rest.image), await colourAt(rest.image)],
    [
      [32, 24],
      [255, 0, 0],
    ],
  )
  t.match(rest.reason, /region \[0,40,32,24\]/)
  await t.rejects(read(file, { region: [32, 0, 5, 5] }), { code: 'bad_request', detail: /32 × 64 px/ })
  await t.rejects(read(file, { page: 1 }), { code: 'bad_request', detail: /region does/ })
})

t.test('a picture keeps within the bytes that it is allowed', async (t) => {
  const id = await idOf(await (await noise(400, 400)).png().toBuffer())
  const within = async (maxImageBytes) => flat((await session.read(id, {}, { maxImageBytes })).content)
  const { image, reason } = await within(20_000)
  t.ok(image.length <= 20_000 && image.length > 10_000)
  t.match(reason, /over 20000 bytes.*zoom in/)
  t.match(await within(50), { view: 'summary', reason: /fits in 50 bytes/ })
})
