// Looking at the pictures that a read gives, and images that sharp can't write.
import sharp from 'sharp'

/** The red, green and blue at a point. */
export async function colourAt(image, left = 0, top = 0) {
  const pixel = await sharp(image)
    .extract({ left, top, width: 1, height: 1 })
    .toColourspace('srgb')
    .raw()
    .toBuffer()
  return [...pixel.subarray(0, 3)]
}

export async function sizeOf(image) {
  const { width, height } = await sharp(image).metadata()
  return [width, height]
}

/** A TIFF of one row of 32-bit floats. A pixel is one grey value, or red, green and blue. */
export function floatTiff(pixels, profile = Buffer.alloc(0)) {
  const data = Buffer.from(Float32Array.from(pixels.flat()).buffer)
  const channels = pixels[0].length
  const [SHORT, LONG, BYTES] = [3, 4, 7]
  const tags = Object.values({
    width: [256, SHORT, 1, pixels.length],
    height: [257, SHORT, 1, 1],
    bitsPerSample: [258, SHORT, 1, 32],
    photometric: [262, SHORT, 1, channels === 3 ? 2 : 1],
    stripOffset: [273, LONG, 1, 8],
    samplesPerPixel: [277, SHORT, 1, channels],
    stripBytes: [279, LONG, 1, data.length],
    sampleFormat: [339, SHORT, 1, 3],
    ...(profile.length > 0 && { profile: [34675, BYTES, profile.length, 8 + data.length] }),
  })
  const header = Buffer.from('II*\0\0\0\0\0', 'latin1')
  header.writeUInt32LE(8 + data.length + profile.length, 4)
  const entries = tags.map(([tag, type, count, value]) =>
    Buffer.from(Uint32Array.of(tag + type * 2 ** 16, count, value).buffer),
  )
  return Buffer.concat([header, data, profile, Buffer.of(tags.length, 0), ...entries, Buffer.alloc(4)])
}

/** A BMP of two pixels, red and then blue, in 24 or 32 bits. */
export function redThenBlueBmp(bits) {
  const pixels = bits === 24 ? [0, 0, 255, 255, 0, 0, 0, 0] : [0, 0, 255, 0, 255, 0, 0, 0]
  const header = Uint32Array.of(62, 0, 54, 40, 2, 1, 1 + bits * 2 ** 16, 0, 8, 0, 0, 0, 0)
  return Buffer.concat([Buffer.from('BM'), Buffer.from(header.buffer), Buffer.from(pixels)])
}
