import { chmodSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { isPrivateFolder } from '../../dist/platform/private-folder.js'
import { sandbox } from '../support/daemon.js'

t.test('a folder is private only if others can neither enter nor replace it', async (t) => {
  const { dir } = sandbox(t)
  const [parent, folder] = [join(dir, 'parent'), join(dir, 'parent', 'own')]
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  symlinkSync(parent, join(dir, 'link'))
  for (const path of [
    join(dir, 'link'),
    join(dir, 'link', 'own'),
    `${dir}/link/../parent`,
    join(dir, 'none'),
    '.',
  ]) {
    t.equal(isPrivateFolder(path), false, path)
  }
  for (const [parentMode, ownMode, expected] of [
    [0o755, 0o700, true],
    [0o1777, 0o700, true],
    [0o775, 0o700, false],
    [0o755, 0o750, false],
  ]) {
    chmodSync(parent, parentMode)
    chmodSync(folder, ownMode)
    t.equal(isPrivateFolder(folder), expected, `${parentMode.toString(8)}, ${ownMode.toString(8)}`)
  }
})
