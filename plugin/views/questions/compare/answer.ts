// What changed between two files. This opens both, and chooses the comparison that suits their kind.
import { checkCount, quoted } from '../../../argument-checks.js'
import { XmsgError } from '../../../wire/errors.js'
import { reasonOf } from '../../advice.js'
import { bufferBytes } from '../../bytes.js'
import { parsePlace, parseSwitch } from '../../options.js'
import { findPlace, type Place } from '../../places.js'
import type { Subject } from '../../question.js'
import { summaryOf, type ViewSettings } from '../../results.js'
import { briefRoom } from '../../brief.js'
import { type Node, Unreadable, type ViewedFile } from '../../tree.js'
import { compareArchives, counterparts } from './archives.js'
import {
  type CompareOptions,
  type Comparison,
  haveSameBytes,
  inOlder,
  type Request,
  type Version,
} from './comparison.js'
import { compareLoosely } from './loose.js'
import { comparePictures } from './pictures.js'
import { compareTexts } from './texts.js'

const KINDS: Partial<Record<Node['kind'], string>> = {
  text: 'plain text',
  archive: 'an archive',
  image: 'an image',
}

/** A command, and a tool's schema, give an index as digits. An id has at least twelve. */
function parseAgainst(against: unknown): string | number {
  if (typeof against === 'number') return checkCount('against', against)
  if (typeof against === 'string' && against.trim() !== '')
    return /^\s*\d{1,4}\s*$/.test(against) ? Number(against) : against.trim()
  throw new XmsgError('bad_request', `against must be the older file's id or index, not ${quoted(against)}`)
}

async function versionAt(place: Place, { encoding }: Request): Promise<Version> {
  const node = await place.open()
  const rendered = await node.rendered?.({ encoding })
  return { ...place, node: rendered ?? node, isRendered: rendered !== undefined }
}

/** Where `member` is in each archive, whose top folders may differ. One of them may lack it. */
async function memberPlaces(
  newer: ViewedFile,
  older: ViewedFile,
  member: string,
): Promise<(Place | undefined)[]> {
  const [newPath, oldPath] = await counterparts(await newer.open(), await inOlder(() => older.open()), member)
  const faults: XmsgError[] = []
  const ifMissing = (error: unknown): undefined => {
    if (!(error instanceof XmsgError) || error.code !== 'bad_request') throw error
    faults.push(error)
    return undefined
  }
  const places = [
    await findPlace(newer, newPath).catch(ifMissing),
    await inOlder(() => findPlace(older, oldPath)).catch(ifMissing),
  ]
  if (faults.length === 2) throw faults[0]!
  return places
}

/** A member that one archive lacks is compared with an empty file. */
async function compareWithNothing(place: Place, isAdded: boolean, request: Request): Promise<Comparison> {
  const version = await versionAt(place, request)
  const only = `Only the ${isAdded ? 'newer' : 'older'} archive has it.`
  if (!version.node.text || version.node.kind === 'archive')
    return { view: 'summary', changes: 1, reason: only }
  const file = place.file.inner('nothing', place.file.name, bufferBytes(Buffer.alloc(0)))
  const nothing = { ...place, file, node: await file.open() }
  const comparison = await (isAdded
    ? compareTexts(version, nothing, request)
    : compareTexts(nothing, version, request))
  return { ...comparison, changes: 1, ...reasonOf(only, comparison.changes !== 0 && comparison.reason) }
}

function compareVersions(newer: Version, older: Version, request: Request): Promise<Comparison> | Comparison {
  const { kind } = newer.node
  if (kind !== older.node.kind) {
    const [is, was] = [newer, older].map(({ node }) => `${KINDS[node.kind] ?? 'a document'} (${node.name})`)
    return {
      view: 'summary',
      reason: `They are of different kinds: the newer is ${is}, the older ${was}. Get an overview of each.`,
    }
  }
  if (kind === 'image') return comparePictures(newer, older, request)
  if (kind === 'archive') return compareArchives(newer, older, request)
  return request.loose ? compareLoosely(newer, older, request) : compareTexts(newer, older, request)
}

async function sourceOf(version: Version): Promise<Version> {
  return { ...version, node: await version.open(), isRendered: false }
}

/** Rendering leaves out a page's scripts and the like, so where it shows no change, the sources are compared. */
async function compareRendered(newer: Version, older: Version, request: Request): Promise<Comparison> {
  const areRendered = newer.isRendered && older.isRendered
  const rendered = areRendered ? await compareVersions(newer, older, request) : undefined
  if (rendered && (rendered.changes !== 0 || (await haveSameBytes(newer.file, older.file)))) return rendered
  const [newSource, oldSource] = [await sourceOf(newer), await sourceOf(older)]
  // A page may be compared with a Word file, but its source may not.
  if (newSource.node.kind !== oldSource.node.kind) return compareVersions(newer, older, request)
  const { view, ...sources } = await compareVersions(newSource, oldSource, request)
  const why = rendered && 'Rendered, they are the same, so their sources were compared.'
  return { view, format: newSource.node.name, ...sources, ...reasonOf(why, sources.reason) }
}

async function comparePlaces(newPlace: Place, oldPlace: Place, request: Request): Promise<Comparison> {
  try {
    const newer = await versionAt(newPlace, request)
    const older = await inOlder(() => versionAt(oldPlace, request))
    const compare = newer.isRendered || older.isRendered ? compareRendered : compareVersions
    const { view, ...rest } = await compare(newer, older, request)
    return { view, format: newer.node.name, ...rest }
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    if (!(await haveSameBytes(newPlace.file, oldPlace.file)))
      throw new Unreadable(`Their bytes differ. ${error.message}`)
    return { view: 'summary', changes: 0, reason: 'They have the same bytes.' }
  }
}

export async function answer(
  subject: Subject,
  options: CompareOptions,
  settings: ViewSettings,
): Promise<Comparison> {
  const { member, encoding } = parsePlace({ member: options.member, encoding: options.encoding })
  const against = parseAgainst(options.against)
  const request: Request = {
    encoding,
    loose: parseSwitch('loose', options.loose),
    offset: checkCount('offset', options.offset ?? 0),
    room: briefRoom(settings, options.length, [member]),
    settings,
  }
  if (request.loose && request.offset > 0)
    throw new XmsgError(
      'bad_request',
      'a loose comparison takes no offset; for more of it, give a larger length',
    )
  const [newer, older] = [await subject.file(), await subject.other(against)]
  try {
    const [newPlace, oldPlace] =
      member === undefined
        ? [await findPlace(newer), await findPlace(older)]
        : await memberPlaces(newer, older, member)
    const comparison = await (newPlace && oldPlace
      ? comparePlaces(newPlace, oldPlace, request)
      : compareWithNothing(newPlace ?? oldPlace!, !oldPlace, request))
    return { ...comparison, ...(member !== undefined && { member }) }
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    return summaryOf(error, settings)
  }
}
