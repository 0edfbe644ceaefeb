// Real git repositories in a sandbox, and what a folder or a zip holds.
import { execFileSync } from 'node:child_process'
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import yauzl from 'yauzl'

/** Made up, and in two parts so that no scanner takes this file for a leak. */
export const AWS_KEY = ['AKIA', 'Q7Z2Q7Z2Q7Z2Q7Z2'].join('')
export const PRIVATE_KEY = ['-----BEGIN OPENSSH PRIVATE', 'KEY-----\nmade up\n'].join(' ')

export function writeFiles(dir, files) {
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), data)
  }
  return dir
}

export function projects(box) {
  const settings = [
    'user.name=Test',
    'user.email=test@example.org',
    'protocol.file.allow=always',
    'init.defaultBranch=main',
  ]
  const options = settings.flatMap((setting) => ['-c', setting])
  const git = (dir, args, input) =>
    execFileSync('git', [...options, '-C', dir, ...args], { env: box.env, input, stdio: 'pipe' })
      .toString()
      .trim()
  const commit = (dir) => (git(dir, ['add', '-A']), git(dir, ['commit', '-qm', 'work']), dir)
  return {
    git,
    commit,
    /** A repository with one commit of these files. */
    repository(name, files) {
      const dir = writeFiles(join(box.dir, name), files)
      git(dir, ['init', '-q'])
      return commit(dir)
    },
  }
}

/** By path: a file's bytes as Latin-1, after `+x ` if it is executable, or a symlink's target after `-> `. */
export function treeOf(dir, skipped = /^\.git$/, from = '') {
  const entries = readdirSync(join(dir, from)).flatMap((name) => {
    const path = join(from, name)
    const stats = lstatSync(join(dir, path))
    if (skipped.test(name)) return []
    if (stats.isDirectory()) return Object.entries(treeOf(dir, skipped, path))
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(join(dir, path))}`]]
    return [[path, (stats.mode & 0o100 ? '+x ' : '') + readFileSync(join(dir, path), 'latin1')]]
  })
  return Object.fromEntries(entries)
}

/** A zip's members as text, by path. */
export async function unzip(bytes) {
  const zip = await yauzl.fromBufferPromise(bytes)
  const members = {}
  for await (const entry of zip.eachEntry())
    members[entry.fileName] = (await buffer(await zip.openReadStreamPromise(entry))).toString()
  return members
}
