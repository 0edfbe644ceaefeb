// What git sees in a folder. Paths are from that folder, which may lie anywhere in its repository.
import { relative, resolve } from 'node:path'
import { XmsgError } from '../wire/errors.js'
import type { Folder } from './folder.js'
import { Git, GitFailure, ifRefused, records } from './git.js'

export const SUBMODULE_MODE = '160000'
const SUBFOLDER_COMMENT = /This is the folder ("(?:[^"\\]|\\.)*") of its repository\.$/

export interface Repository {
  /** It runs in the folder. */
  git: Git
  /** The root of the working tree. */
  top: string
  /** The way from there to the folder: empty, or ending with a slash. */
  subfolder: string
  /** `sha1` or `sha256`. */
  objectFormat: string
}

export class NoRepository extends XmsgError {}

export async function openRepository({ root, given, signal }: Folder): Promise<Repository> {
  const git = new Git(signal, ['-C', root])
  const answer = await git
    .text(['rev-parse', '--is-inside-work-tree', '--show-object-format', '--show-cdup'])
    .catch((error: unknown) => {
      if (error instanceof GitFailure && /not a git repository|cannot use bare/.test(error.detail)) return ''
      throw error
    })
  const [isInside, objectFormat = '', up = ''] = answer.split('\n')
  if (isInside !== 'true') {
    throw new NoRepository(
      'bad_request',
      `${given} is not in a git repository's working tree; send the whole folder by its path`,
    )
  }
  const top = resolve(root, up)
  return { git, top, subfolder: up && `${relative(top, root)}/`, objectFormat }
}

/** `git apply` wants paths from a repository's root, and skips others in silence. So a subfolder's zip says where it lay. */
export function subfolderComment(subfolder: string): string {
  return subfolder && `This is the folder ${JSON.stringify(subfolder)} of its repository.`
}

/** Reads that comment from a zip's last bytes. Someone else wrote it, so it must be a plain path. */
export function subfolderIn(tail: Buffer): string {
  try {
    const path = JSON.parse(SUBFOLDER_COMMENT.exec(tail.toString())?.[1] ?? '""') as string
    return /^((?!(\.\.?|\.git)\/)[^/\0]+\/)+$/i.test(path) ? path : ''
  } catch {
    return ''
  }
}

interface ProjectFiles {
  /** Some may have been deleted. */
  tracked: string[]
  untracked: string[]
  /** The tracked files of which git has been told to notice no change. */
  unwatched: string[]
}

/** What is not a file of this repository's is noted in the folder's `leftOut`. */
export async function listProject(git: Git, folder: Folder): Promise<ProjectFiles> {
  const [staged, others] = await Promise.all([
    git.list(['ls-files', '-z', '-v', '--stage']),
    git.run(['ls-files', '-z', '--others', '--exclude-standard']),
  ])
  const { leftOut } = folder
  // A file with a merge conflict is listed several times.
  const tracked = new Set<string>()
  const unwatched: string[] = []
  for (const record of staged) {
    const [flag, mode] = record.split(' ', 2) as [string, string]
    const path = record.slice(record.indexOf('\t') + 1)
    if (mode === SUBMODULE_MODE) leftOut.set(path, 'a repository of its own, to be sent as a project')
    else if (/s/i.test(flag) && !folder.stats(path)) leftOut.set(path, 'outside the sparse checkout')
    else {
      tracked.add(path)
      if (/[Sa-z]/.test(flag)) unwatched.push(path)
    }
  }
  const untracked: string[] = []
  for (const path of others.output.toString().split('\0').slice(0, -1)) {
    if (path.endsWith('/')) leftOut.set(path.slice(0, -1), 'a repository of its own, to be sent as a project')
    else untracked.push(path)
  }
  for (const [, path] of others.errors.matchAll(/could not open directory '([^]*?)\/?': /g))
    leftOut.set(path!, "can't be read")
  return { tracked: [...tracked], untracked, unwatched }
}

/** Those with a `filter` attribute. On disk they are not what the repository holds: git-crypt's are decrypted. */
export async function filteredPaths(git: Git, paths: string[]): Promise<Set<string>> {
  const triples = await git.list(['check-attr', '-z', '--stdin', 'filter'], records(paths))
  return new Set(paths.filter((_, index) => !['unspecified', 'unset'].includes(triples[3 * index + 2]!)))
}

/** What git ignores in a folder, unless that is the folder itself. None without git or a repository. */
export async function ignoredPaths({ root, signal }: Folder): Promise<string[]> {
  const args = [
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
    '--no-empty-directory',
  ]
  const paths = await new Git(signal, ['-C', root]).list(args).catch(() => [])
  return paths.some((path) => /^\.\.?\//.test(path)) ? [] : paths
}

/** The commit that a name stands for, if any. */
export function commitOf(git: Git, name: string): Promise<string | undefined> {
  return git
    .text(['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`])
    .catch(ifRefused)
}

/** The paths whose files may differ from a commit's. Git would run a filter to compare a file, so all are turned off. */
export async function maybeChanged(git: Git, commit: string): Promise<string[]> {
  const keys = await git.list(['config', '-z', '--name-only', '--get-regexp', '^filter\\.']).catch(ifRefused)
  // Such a name can't be given back to git.
  if (keys?.some((key) => key.includes('\ufffd'))) {
    throw new XmsgError(
      'bad_request',
      "git's settings have a filter whose name is not UTF-8, and which therefore can't be turned off; rename it",
    )
  }
  // Unlike -c, this takes a name that holds an equals sign.
  const unfiltered = git.with(
    (keys ?? []).map((key) => `--config-env=${key}=XMSG_NOTHING`),
    { XMSG_NOTHING: '' },
  )
  return unfiltered.list([
    'diff-index',
    '-z',
    '--name-only',
    '--relative',
    '--ignore-submodules=dirty',
    commit,
    '--',
  ])
}
