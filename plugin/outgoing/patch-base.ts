// What a patch begins from: a commit, or an archive. Its files are copied into a scratch repository, where git works
// under no settings but ours, and can write without touching the project's own.
import { mkdir, realpath, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { quoted } from '../argument-checks.js'
import type { ArchiveContents } from '../views/unpacking.js'
import { XmsgError } from '../wire/errors.js'
import type { Folder } from './folder.js'
import { Git, ifRefused } from './git.js'
import type { ReadableFile } from './readable-files.js'
import { listProject, maybeChanged, type Repository, subfolderIn, SUBMODULE_MODE } from './repository.js'

/** More than the longest comment that a project's zip can have. */
const COMMENT_BYTES = 16 * 1024
const MAX_COMPARED_BYTES = 1024 ** 3
/** The settings by which git judges whether a file on disk has changed. */
const COMPARING_SETTINGS = '^core\\.(autocrlf|eol|filemode|symlinks)$'

/** By path: a file's mode and its blob's id, as `100644 ID`. */
export type Tree = Map<string, string>

export interface Base {
  /** Such as `commit ID`. */
  description: string
  /** Its files, of those in `paths`. */
  files: Tree
  /** All that may differ on disk. */
  paths: string[]
  /** It runs in the scratch repository. */
  scratch: Git
  /** What comes before each path in the scratch repository's working tree. */
  workPrefix: string
  /** What comes before each path in the patch. */
  patchPrefix: string
  /** It runs in the folder, and knows the attributes that hold there. */
  project: Git
}

/** Reads `ls-tree -z` or `ls-files -z --stage`. */
export function treeOf(records: string[], prefix = ''): Tree {
  return new Map(
    records.map((record) => {
      const [, mode, id, path] = /^(\d+) (?:blob |commit )?(\w+)(?: \d)?\t([^]*)$/.exec(record)!
      return [path!.slice(prefix.length), `${mode} ${id}`]
    }),
  )
}

export function idOf(file: string): string {
  return file.slice(file.indexOf(' ') + 1)
}

/** `isolated` knows none of the user's settings. `attributes` are set for every file. */
async function makeScratch(
  { signal }: Folder,
  dir: string,
  top: string,
  objectFormat: string,
  attributes: string,
): Promise<{ plain: Git; isolated: Git }> {
  const alone = {
    HOME: dir,
    XDG_CONFIG_HOME: dir,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_COUNT: '0',
  }
  await new Git(signal, [], alone).run([
    'init',
    '--quiet',
    '--bare',
    '--template=',
    `--object-format=${objectFormat}`,
    dir,
  ])
  await mkdir(join(dir, 'info'))
  // A text that is marked as binary would be encoded, which hides it from readers and from the check for secrets.
  await writeFile(join(dir, 'info', 'attributes'), `* !diff ${attributes}\n`)
  const plain = new Git(signal, ['-C', top, `--git-dir=${dir}`, `--work-tree=${top}`])
  return {
    plain,
    isolated: plain.with(
      ['-c', 'core.compression=0', '-c', 'core.fsync=none', '-c', 'core.filemode=true'],
      alone,
    ),
  }
}

function checkSize(folder: Folder, paths: string[]): void {
  folder.checkCount(paths.length)
  let bytes = 0
  for (const path of paths) {
    const stats = folder.stats(path)
    if (typeof stats === 'object' && (bytes += stats.size) > MAX_COMPARED_BYTES) {
      throw new XmsgError(
        'payload_too_large',
        `the files to compare, up to ${quoted(path)}, take over 1 GiB; have git ignore the largest`,
      )
    }
  }
}

/** A patch quotes the commit's files, so where git keeps them must pass the guard too. */
async function checkObjects(git: Git, folder: Folder): Promise<void> {
  const [own, counts] = await Promise.all([
    git.text(['rev-parse', '--git-path', 'objects']),
    git.text(['count-objects', '-v']),
  ])
  for (const path of [own, ...(counts.match(/(?<=^alternate: ).*/gm) ?? [])]) {
    const real = await realpath(resolve(folder.root, path))
    try {
      folder.checkGuard(real)
    } catch (error) {
      throw new XmsgError(
        'denied',
        `the commits of ${folder.given} are kept elsewhere: ${(error as XmsgError).detail}`,
      )
    }
  }
}

export async function commitBase(
  folder: Folder,
  repository: Repository,
  commit: string,
  dir: string,
): Promise<Base> {
  const { git, top, subfolder, objectFormat } = repository
  await checkObjects(git, folder)
  // Not beside the others: if one of them failed, git might make the folder again after its removal.
  const { isolated } = await makeScratch(folder, dir, top, objectFormat, '')
  const [{ untracked, unwatched }, changed, all, settings] = await Promise.all([
    listProject(git, folder),
    maybeChanged(git, commit),
    git.list(['ls-tree', '-r', '-z', commit]).then(treeOf),
    git.list(['config', '-z', '--get-regexp', COMPARING_SETTINGS]).catch(ifRefused),
  ])
  const { leftOut } = folder
  const candidates = new Set([...changed, ...untracked, ...unwatched])
  for (const [path, reason] of leftOut)
    if (reason === 'outside the sparse checkout' && !candidates.has(path)) leftOut.delete(path)
  for (const path of candidates)
    if (all.get(path)?.startsWith(SUBMODULE_MODE))
      leftOut.set(path, 'a repository of its own, to be sent as a project')
  const paths = [...candidates].filter((path) => !leftOut.has(path))
  checkSize(folder, paths)

  const files: Tree = new Map(paths.flatMap((path) => (all.has(path) ? [[path, all.get(path)!]] : [])))
  const ids = Array.from(files.values(), (file) => `${idOf(file)}\n`)
  const pack = await git
    .run(['pack-objects', '--quiet', '--stdout', '--window=0', '--compression=1'], ids)
    .catch((error: XmsgError) => {
      throw new XmsgError(
        error.code,
        `not all files of ${commit} are here, as in a partial clone, and none is fetched: ${error.detail}`,
      )
    })
  await isolated.run(['index-pack', '--stdin'], [pack.output])
  const scratch = isolated.with((settings ?? []).flatMap((setting) => ['-c', setting.replace('\n', '=')]))
  return {
    description: `commit ${commit}`,
    files,
    paths,
    scratch,
    workPrefix: subfolder,
    patchPrefix: subfolder,
    project: git,
  }
}

async function importFiles(scratch: Git, { files }: ArchiveContents): Promise<Tree> {
  async function* commands(): AsyncGenerator<Uint8Array | string> {
    for (const [index, file] of files.entries()) {
      yield `blob\nmark :${index + 1}\ndata ${file.size}\n`
      yield* file.chunks()
      yield `\nget-mark :${index + 1}\n`
    }
  }
  const ids = (await scratch.text(['fast-import', '--quiet', '--depth=0'], commands())).split('\n')
  return new Map(
    files.map(({ path, executable }, index) => [path, `${executable ? 100755 : 100644} ${ids[index]}`]),
  )
}

/** The folder need not be in a repository. Its bytes are compared as they are, since that is how an archive has them. */
export async function archiveBase(
  folder: Folder,
  repository: Repository | undefined,
  { source, contents }: { source: ReadableFile; contents: ArchiveContents },
  dir: string,
): Promise<Base> {
  const { id, name, size } = source.record
  if (!contents.files.some(({ path }) => folder.stats(path))) {
    throw new XmsgError(
      'bad_request',
      `${folder.given} has none of the files of ${name}; name the folder into which all of it was unpacked`,
    )
  }
  const { plain, isolated } = await makeScratch(
    folder,
    dir,
    folder.root,
    'sha1',
    '-text -ident !eol !working-tree-encoding',
  )
  let project = repository?.git ?? plain
  let { tracked, untracked } = await listProject(project, folder)
  // The folder lies where some enclosing repository ignores it.
  if (repository && tracked.length + untracked.length === 0)
    ({ tracked, untracked } = await listProject((project = plain), folder))

  const unpacked = new Set(contents.files.map(({ path }) => path))
  const seen = [...tracked, ...untracked]
  // The archive has such a file too, but unpacking leaves it out, so there is nothing to compare it with.
  for (const path of seen)
    if (contents.leftOut.has(path) && !unpacked.has(path))
      folder.leftOut.set(path, 'not among the unpacked files')
  const paths = [...new Set([...unpacked, ...seen])].filter((path) => !folder.leftOut.has(path))
  checkSize(folder, paths)
  return {
    description: `archive ${JSON.stringify(name)}, sha256 ${id}`,
    files: await importFiles(isolated, contents),
    paths,
    scratch: isolated,
    workPrefix: '',
    patchPrefix: subfolderIn(await source.slice(Math.max(0, size - COMMENT_BYTES), COMMENT_BYTES)),
    project,
  }
}
