// The real host and plugin in a process of their own, altered through the contract.
import { fileURLToPath } from 'node:url'
import { until } from './daemon.js'

/** For a daemon's script: serves with what `alter` makes of the plugin's registration. */
export async function serveAltered(alter) {
  const { startHost } = await import('../../dist/host/index.js')
  const { attachments } = await import('../../dist/index.js')
  const plugin = attachments()
  await startHost({ plugins: [{ ...plugin, mount: (host) => alter(plugin.mount(host), host) }] })
  console.log('listening')
}

/** For a test: starts a daemon's script from this folder in a sandbox, and waits until it listens. */
export async function startAltered(box, script) {
  const daemon = box.launch(process.execPath, [fileURLToPath(new URL(script, import.meta.url))])
  await until('the daemon to listen', () => {
    if (daemon.child.exitCode !== null) throw new Error(`${script} ended: ${daemon.stderr}`)
    return daemon.stdout.includes('listening')
  })
  return daemon
}
