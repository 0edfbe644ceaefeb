// One patch, from a commit or a received archive to what a folder holds now.
import { closeSync, createReadStream } from 'node:fs'
import { mkdir, mkdtemp, rm, stat } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { checkText, quoted } from '../argument-checks.js'
import { BACKUP_HEADER, backupKindOf, SQLITE_HEADER } from '../platform/backup-file.js'
import { systemCode } from '../utilities/thrown.js'
import { XmsgError } from '../wire/errors.js'
import type { OutgoingFile } from './file.js'
import { Folder } from './folder.js'
import { ifRefused, records } from './git.js'
import type { OpenOptions } from './guard.js'
import { describeLeftOut } from './left-out.js'
import { archiveBase, type Base, commitBase, idOf, type Tree, treeOf } from './patch-base.js'
import { type EncodedFile, secretsInPatch } from './patch-secrets.js'
import { FILE_ID, type ReadableFiles } from './readable-files.js'
import { commitOf, filteredPaths, NoRepository, openRepository } from './repository.js'
import { HEAD_BYTES, looksSecret } from './secret-files.js'
import type { Secrets } from './secrets.js'

/** How `--numstat` begins the record of a binary file. */
const BINARY_COUNTS = '-\t-\t'

async function findBase(
  folder: Folder,
  since: string,
  readable: () => Promise<ReadableFiles>,
  dir: string,
): Promise<Base> {
  if (/^-|^$|\p{Cc}/u.test(checkText('since', since)))
    throw new XmsgError('bad_request', `since ${quoted(since)} is no name of a commit`)
  const isId = FILE_ID.test(since)
  const repository = await openRepository(folder).catch((error: unknown) => {
    if (!(error instanceof NoRepository)) throw error
    if (isId) return undefined
    throw new XmsgError(
      'bad_request',
      `${folder.given} is not in a git repository, so since must be the id of the archive that it came from`,
    )
  })
  const commit = repository && (await commitOf(repository.git, since))
  if (commit) return commitBase(folder, repository, commit, dir)
  if (isId) {
    const files = await readable()
    const source = await files.source(since).catch((error: XmsgError) => {
      throw error.code === 'not_found'
        ? new XmsgError(error.code, `since names no commit here, and ${error.detail}`)
        : error
    })
    return files.withContents(source.record.id, (contents) =>
      archiveBase(folder, repository, { source, contents }, dir),
    )
  }
  const advice = (await commitOf(repository!.git, 'HEAD'))
    ? 'give a branch, a tag, a commit such as HEAD, or the id of an archive'
    : 'it has no commit yet, so leave since out'
  throw new XmsgError(
    'bad_request',
    `the repository of ${folder.given} has no commit ${quoted(since)}; ${advice}`,
  )
}

async function setIndex({ scratch }: Base, files: Tree, prefix: string): Promise<void> {
  await scratch.run(['read-tree', '--empty'])
  await scratch.run(
    ['update-index', '-z', '--index-info'],
    records([...files].map(([path, file]) => `${file}\t${prefix}${path}`)),
  )
}

/** The base's files that are secrets by their content: a patch would quote one that was changed or deleted. */
async function secretsInBase({ scratch, files, workPrefix }: Base): Promise<string[]> {
  const signs = ['PRIVATE KEY', BACKUP_HEADER, SQLITE_HEADER].flatMap((sign) => ['-e', sign])
  const keys = await scratch.list(['grep', '--cached', '-z', '-a', '-l', '-F', ...signs]).catch(ifRefused)
  const suspects = [
    ...(keys ?? []).map((path) => path.slice(workPrefix.length)),
    ...[...files.keys()].filter((path) => /\.npmrc$/i.test(path)),
  ]
  const secrets: string[] = []
  for (const path of suspects) {
    const { output } = await scratch.run(['cat-file', 'blob', idOf(files.get(path)!)])
    if (looksSecret(path, output) || backupKindOf(output)) secrets.push(path)
  }
  return secrets
}

/** Of the base's paths, those that git may read. A secret among them is only compared, to tell whether to name it. */
function inspect(folder: Folder, paths: string[], secrets: Set<string>): string[] {
  return paths.filter((path) => {
    if (path.includes('\ufffd')) return void folder.leftOut.set(path, 'a name that is not UTF-8')
    if (looksSecret(join(folder.root, path))) secrets.add(path)
    const stats = folder.stats(path)
    if (stats === undefined || (typeof stats === 'object' && stats.isDirectory())) return false
    const file = typeof stats === 'string' ? stats : folder.open(path, stats, HEAD_BYTES)
    if (typeof file === 'object') closeSync(file.fd)
    else if (file === 'looks like a secret') secrets.add(path)
    else if (file !== 'a symlink') folder.leftOut.set(path, file)
    return !folder.leftOut.has(path)
  })
}

/** The files that differ and may go, as they were and as they are. */
async function compare(folder: Folder, base: Base): Promise<[before: Tree, after: Tree]> {
  const { scratch, files, paths, workPrefix } = base
  await setIndex(base, files, workPrefix)
  const secrets = new Set(await secretsInBase(base))
  const filtered = await filteredPaths(base.project, paths)
  const present = new Set(inspect(folder, paths, secrets))
  await scratch.run(
    ['update-index', '--add', '--replace', '-z', '--stdin'],
    records([...present].map((path) => workPrefix + path)),
  )
  const now = treeOf(await scratch.list(['ls-files', '-z', '--stage']), workPrefix)

  const [before, after]: [Tree, Tree] = [new Map<string, string>(), new Map<string, string>()]
  for (const path of paths) {
    const [was, is] = [files.get(path), present.has(path) ? now.get(path) : undefined]
    // Git passes over a name such as .GIT.
    if (present.has(path) && !is) folder.leftOut.set(path, "git's own data")
    if (was === is || folder.leftOut.has(path)) continue
    if (secrets.has(path)) folder.leftOut.set(path, 'looks like a secret')
    else if (filtered.has(path)) folder.leftOut.set(path, 'has a git filter, such as LFS or git-crypt')
    else {
      if (was) before.set(path, was)
      if (is) after.set(path, is)
    }
  }
  return [before, after]
}

/** `git apply` passes over what comes before the first file. */
function preamble({ description, patchPrefix }: Base): Buffer {
  const depth = patchPrefix.split('/').length
  const where = patchPrefix
    ? `Its paths are from the root of the repository. In a copy of ${JSON.stringify(patchPrefix)} alone: git apply -p${depth}`
    : 'If its files lie in a subfolder of a repository, add --directory=SUBFOLDER, or git skips them in silence.'
  return Buffer.from(`Changes since ${description}, for git apply.\n${where}\n\n`)
}

/** Copies into `dir` the old and new bytes of each file that the patch holds as binary. */
async function copyEncoded(base: Base, trees: string[], sides: Tree[], dir: string): Promise<EncodedFile[]> {
  const counts = await base.scratch.list(['diff-tree', '-r', '-z', '--numstat', ...trees])
  const paths = counts
    .filter((count) => count.startsWith(BINARY_COUNTS))
    .map((count) => count.slice(BINARY_COUNTS.length))
  const blobs: Tree = new Map()
  const encoded = paths.flatMap((path) =>
    sides.flatMap((files, side) => {
      const file = files.get(path.slice(base.patchPrefix.length))
      if (!file) return []
      blobs.set(idOf(file), `100644 ${idOf(file)}`)
      return { path, copy: join(dir, idOf(file)), isOld: side === 0 }
    }),
  )
  if (encoded.length === 0) return []
  await mkdir(dir)
  await setIndex(base, blobs, '')
  await base.scratch.with(['-C', dir, `--work-tree=${dir}`]).run(['checkout-index', '--all'])
  return encoded
}

async function writePatch(folder: Folder, base: Base, path: string): Promise<Secrets> {
  const sides = await compare(folder, base)
  const trees: string[] = []
  for (const files of sides) {
    await setIndex(base, files, base.patchPrefix)
    trees.push(await base.scratch.text(['write-tree']))
  }
  if (trees[0] === trees[1]) {
    const leftOut = describeLeftOut(folder.leftOut, 5).join(', ')
    const except = leftOut && `, except perhaps what can't go: ${leftOut}`
    throw new XmsgError(
      'bad_request',
      `nothing has changed in ${folder.given} since ${base.description}${except}`,
    )
  }
  await base.scratch.run([
    'diff-tree',
    '-r',
    '--patch',
    '--binary',
    '--find-renames',
    `--output=${path}`,
    ...trees,
  ])
  return secretsInPatch(path, await copyEncoded(base, trees, sides, `${path}-encoded`))
}

export async function openPatch(
  given: string,
  since: string,
  options: OpenOptions,
  readable: () => Promise<ReadableFiles>,
): Promise<OutgoingFile> {
  const folder = await Folder.at(given, options)
  const dir = await mkdtemp(resolve(tmpdir(), 'xmsg-patch-')).catch((error: unknown) => {
    throw new XmsgError(
      'unavailable',
      `a patch is made in ${tmpdir()}, which can't be written (${systemCode(error)}); set TMPDIR`,
    )
  })
  const close = (): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 })
  try {
    const base = await findBase(folder, since, readable, dir)
    const path = join(dir, 'patch')
    const secrets = await writePatch(folder, base, path)
    const head = preamble(base)
    return {
      name: `${folder.name}.patch`,
      size: head.length + (await stat(path)).size,
      async *chunks() {
        yield head
        yield* createReadStream(path) as AsyncIterable<Buffer>
      },
      leftOut: folder.leftOut,
      secrets,
      close,
    }
  } catch (error) {
    await close()
    throw error
  }
}
