// Shorthands for running the commands in a sandbox.
import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

/** The values of a command's `--json` output, as far as its lines are complete. */
export function jsonLines(stdout) {
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))
}

export function commands(box) {
  return {
    /** Runs a command as `label`, which must succeed, and gives the values that it printed. */
    async json(label, args, options) {
      const { code, stdout, stderr } = await box.run([...args, '--as', label, '--json'], options)
      assert.equal(code, 0, stderr)
      return jsonLines(stdout)
    },
    write(path, data) {
      mkdirSync(dirname(join(box.dir, path)), { recursive: true })
      writeFileSync(join(box.dir, path), data)
      return path
    },
    read: (path, encoding) => readFileSync(resolve(box.dir, path), encoding),
  }
}
