// A real Kubo: offline, on a temporary repository, and on loopback ports that the system picks.
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { until } from './daemon.js'

const QUIET = { IPFS_TELEMETRY: 'off' }
const missing = spawnSync('ipfs', ['version'], { env: { ...process.env, ...QUIET } }).error !== undefined

/** The options of a test that needs Kubo. */
export const NEEDS_KUBO = { skip: missing && 'ipfs (Kubo) is not on PATH' }

/** Starts Kubo in a sandbox. `settings` are keys of its configuration, with their values. */
export async function startKubo(box, settings = {}) {
  const repo = join(box.dir, 'ipfs')
  const env = { IPFS_PATH: repo, ...QUIET }
  async function ipfs(args, input) {
    const result = await box.launch('ipfs', args, { env, input }).exited
    if (result.code !== 0) throw new Error(`ipfs ${args.join(' ')}: ${result.stderr}`)
    return result
  }
  // This profile listens on port 0 of 127.0.0.1, and knows no peers.
  await ipfs(['init', '--profile=test', '--empty-repo'])
  for (const [key, value] of Object.entries(settings))
    await ipfs(['config', '--json', key, JSON.stringify(value)])
  const daemon = box.launch('ipfs', ['daemon', '--offline'], { env })
  await until('Kubo to listen', () => {
    if (daemon.child.exitCode !== null) throw new Error(`Kubo ended: ${daemon.stderr}`)
    return daemon.stdout.includes('Daemon is ready')
  })
  const [, port] = /\/tcp\/(\d+)/.exec(readFileSync(join(repo, 'api'), 'utf8'))
  const gateway = readFileSync(join(repo, 'gateway'), 'utf8').trim()
  return { api: `http://127.0.0.1:${port}`, gateway, ipfs, stop: () => daemon.stop() }
}
