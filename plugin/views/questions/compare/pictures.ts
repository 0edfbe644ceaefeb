// Two images: the regions that differ, and a picture of the largest.
import { reasonOf } from '../../advice.js'
import { documentHelper } from '../../helper/index.js'
import { Unreadable } from '../../tree.js'
import { type Comparison, haveSameBytes, inOlder, type Request, type Version } from './comparison.js'
import type { StoredPixels } from './regions.js'

const REGIONS = new URL('./regions.js', import.meta.url)
const MAX_REGIONS = 20

async function pixelsOf({ node, file }: Version, { settings }: Request): Promise<StoredPixels> {
  if (file.size > settings.maxImageFileBytes)
    throw new Unreadable(
      `It is an image of more than ${settings.maxImageFileBytes} bytes, too large to compare.`,
    )
  const { path, details } = await node.pixels!()
  return { path, ...details }
}

export async function comparePictures(newer: Version, older: Version, request: Request): Promise<Comparison> {
  const { acceptsImages, maxImageBytes, signal } = request.settings
  const [now, then] = [await pixelsOf(newer, request), await inOlder(() => pixelsOf(older, request))]
  const call = documentHelper.callerOf<typeof import('./regions.js')>(REGIONS, signal)
  const { regions, share, isLoose } = await call('regionsOf', now, then)
  const facts = {
    width: now.width,
    height: now.height,
    changes: regions.length,
    regions: regions.slice(0, MAX_REGIONS),
  }
  const notes = [
    (now.width !== then.width || now.height !== then.height) &&
      `The older is ${then.width}x${then.height}; they were compared from their top left corners.`,
    isLoose && 'Differences as faint as the noise of compression were not counted.',
    (now.hasFrames || then.hasFrames) && 'Only their first frames were compared.',
  ]
  if (regions.length === 0) {
    const isSame = await haveSameBytes(newer.file, older.file)
    return {
      view: 'summary',
      ...facts,
      ...(isSame ? reasonOf('They have the same bytes.') : reasonOf('They look the same.', ...notes)),
    }
  }
  const where = [
    share > 0.7 && 'They differ nearly everywhere, and may have nothing in common.',
    regions.length > MAX_REGIONS && `Only the largest ${MAX_REGIONS} regions are listed.`,
    'Read either image with one of the regions to see it.',
    ...notes,
  ]
  if (!acceptsImages) return { view: 'summary', ...facts, ...reasonOf(...where) }
  const { data, mimeType, isStacked } = await call('beforeAndAfter', now, then, regions[0]!, maxImageBytes)
  const layout = isStacked
    ? 'the older above, the newer below'
    : 'the older on the left, the newer on the right'
  return {
    view: 'image',
    ...facts,
    ...reasonOf(`This shows the first region and what is around it: ${layout}.`, ...where),
    block: { type: 'image', data: data.toString('base64'), mimeType },
  }
}
