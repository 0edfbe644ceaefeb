import { randomBytes } from 'node:crypto'
import { crc32 } from 'node:zlib'
import sharp from 'sharp'
import t from 'tap'
import { colourAt, floatTiff, redThenBlueBmp } from '../support/pictures.js'
import { noise, sample, sessionBox } from '../support/session.js'

const { session, add, open } = await sessionBox(t)

const red = (width = 40, height = 20) => sharp({ create: { width, height, channels: 3, background: 'red' } })

/** Reads bytes that are named and declared as a PNG, whatever they are. */
async function view(data) {
  const { content, durable } = await session.read((await add('plot.png', data, 'image/png')).id)
  const bytes = content[1] && Buffer.from(content[1].data, 'base64')
  return { durable, block: content[1], bytes }
}

/** Expects a copy that every model takes. */
async function copyOf(t, data, reason) {
  const { durable, block, bytes } = await view(data)
  t.match(durable, { view: 'image', reason })
  const image = await sharp(bytes).metadata()
  t.match(block.mimeType, /^image\/(png|jpeg|webp|gif)$/)
  t.equal(block.mimeType, `image/${image.format}`)
  t.ok(bytes.length <= 3_750_000 && Math.max(image.width, image.height) <= 2000)
  t.strictSame(
    [image.depth, image.space, image.pages ?? 1, image.orientation],
    ['uchar', 'srgb', 1, undefined],
  )
  const [r, g, b] = await sharp(bytes).raw().toBuffer()
  return { ...image, isRed: r > 200 && g < 70 && b < 70 }
}

t.test('an image that fits goes as it is, typed by its bytes', async (t) => {
  for (const [format, image] of [
    ...['png', 'jpeg', 'webp', 'gif'].map((format) => [format, red()]),
    ['png', red().toColourspace('b-w')],
    ['png', red(2000, 1).ensureAlpha(1)],
  ]) {
    const data = await image.toFormat(format).toBuffer()
    const { durable, block } = await view(data)
    t.strictSame(block, { type: 'image', data: data.toString('base64'), mimeType: `image/${format}` })
    t.strictSame([durable.format, durable.reason], [format, undefined])
  }
})

t.test('long metadata before the pixels, or a directory after them, does not hide an image', async (t) => {
  const xmp = `<x:xmpmeta xmlns:x="adobe:ns:meta/">${randomBytes(20_000).toString('hex')}</x:xmpmeta>`
  for (const format of ['png', 'jpeg', 'webp', 'tiff']) {
    const data = await (await noise(100, 100)).withXmp(xmp).toFormat(format).toBuffer()
    t.equal((await view(data)).durable.view, 'image', format)
  }
})

t.test('an image that is too large goes as a copy', async (t) => {
  t.has(await copyOf(t, await red(8001, 1).png().toBuffer(), /8001 × 1/), {
    width: 2000,
    height: 1,
    isRed: true,
  })
  const heavy = await (await noise(1200, 1200)).png().toBuffer()
  t.ok(heavy.length > 4 * 2 ** 20)
  t.has(await copyOf(t, heavy, /over 3750000 bytes/), { width: 1200 })
  const seeThrough = await (await noise(1000, 1000, 4)).png().toBuffer()
  t.has(await copyOf(t, seeThrough, /over 3750000 bytes/), { hasAlpha: false })
})

t.test('other formats, depths and colour spaces are converted', async (t) => {
  for (const [data, reason] of [
    [await red().tiff().toBuffer(), /image\/tiff/],
    [await red().avif({ effort: 0 }).toBuffer(), /image\/avif/],
    [await red().toColourspace('rgb16').png().toBuffer(), /8-bit/],
    [await red().toColourspace('cmyk').jpeg().toBuffer(), /8-bit/],
    [sample('red.heic'), /image\/heic/],
    [redThenBlueBmp(24), /image\/bmp/],
    [redThenBlueBmp(32), /image\/bmp/],
    [sample('red-then-blue.gif'), /first/],
    [sample('red-then-blue.apng'), /first/],
  ]) {
    t.ok((await copyOf(t, data, reason)).isRed)
  }
  const grey = await copyOf(t, await red().toColourspace('grey16').png().toBuffer(), /8-bit/)
  t.has(grey, { width: 40, height: 20 })
})

t.test('a photo that is stored on its side goes upright', async (t) => {
  const data = await red(40, 20).withMetadata({ orientation: 6 }).jpeg().toBuffer()
  t.has(await copyOf(t, data, /rotated/), { width: 20, height: 40, format: 'jpeg' })
})

t.test('transparency is laid on a ground against which the marks show', async (t) => {
  const bar = (x, width, fill) => `<rect x="${x}" y="5" width="${width}" height="50" fill="${fill}"/>`
  const [WHITE, BLACK, GREY] = [255, 0, 128]
  for (const [marks, ground] of [
    [bar(5, 2, 'black'), WHITE],
    [bar(5, 2, 'white'), BLACK],
    [bar(5, 2, 'black') + bar(10, 80, 'white'), GREY],
    // Text on a panel of its own never touches the ground.
    [bar(5, 80, 'black') + '<rect x="20" y="20" width="40" height="20" fill="white"/>', WHITE],
  ]) {
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="100" height="60">${marks}</svg>`
    const { durable, bytes } = await view(await sharp(Buffer.from(svg)).png().toBuffer())
    t.match(durable.reason, /transparency/)
    t.strictSame(await colourAt(bytes), [ground, ground, ground])
    t.notOk((await sharp(bytes).metadata()).hasAlpha)
  }
})

t.test('an image of floats is neither black nor white', async (t) => {
  const { icc } = await sharp(await red().withIccProfile('srgb').png().toBuffer()).metadata()
  for (const [data, colour] of [
    [floatTiff([[0.8, 0.4, 0.2]], icc), [204, 102, 51]],
    [floatTiff([[0.5, 1, 0]]), [186, 255, 0]],
    [floatTiff([[1000], [5000], [Infinity]]), [51, 51, 51]],
  ]) {
    t.strictSame(await colourAt((await view(data)).bytes), colour)
  }
})

t.test('a JPEG whose scan header ends its range at 0 goes as a clean copy', async (t) => {
  const jpeg = await red().jpeg().toBuffer()
  const scan = jpeg.indexOf('ffda', 'hex')
  jpeg[scan + jpeg.readUInt16BE(scan + 2)] = 0
  t.has(await copyOf(t, jpeg, /flaw/), { isRed: true })
})

t.test('a damaged image is a summary', async (t) => {
  const png = await (await noise(200, 200)).png().toBuffer()
  const wide = await (await noise(2100, 20)).png().toBuffer()
  const jpeg = await (await noise(200, 200)).jpeg().toBuffer()
  for (const data of [8, 33, -100]
    .map((end) => png.subarray(0, end))
    .concat([wide.subarray(0, -900), jpeg.subarray(0, -900)])
    .concat([sample('red.heic').subarray(0, -10), redThenBlueBmp(24).subarray(0, -4)])) {
    const { durable, block } = await view(data)
    t.match(durable, { view: 'summary', reason: /damaged/ }, `${data.length} bytes`)
    t.equal(block, undefined)
  }
})

t.test('a small file that declares too many pixels is not decoded', async (t) => {
  const png = await red().png().toBuffer()
  png.writeUInt32BE(50_000, 16)
  png.writeUInt32BE(50_000, 20)
  png.writeUInt32BE(crc32(png.subarray(12, 29)), 29)
  t.match((await view(png)).durable, { view: 'summary', reason: /50000 × 50000 px, past the limit/ })
})

t.test('a model that takes no images gets a summary', async (t) => {
  const { id } = await add('a.png', await red().png().toBuffer())
  const { content, durable } = await (await open({ acceptsImages: false })).read(id)
  t.match(durable, { view: 'summary', reason: /does not accept images/ })
  t.equal(content.length, 1)
})
