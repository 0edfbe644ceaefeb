import { readFileSync } from 'node:fs'
import { platform } from '../../platform/index.js'
import type { DaemonInfo } from '../../wire/types.js'
import type { HostParts } from '../parts.js'
import type { Call } from '../call.js'

export const { version } = JSON.parse(
  readFileSync(new URL('../../../package.json', import.meta.url), 'utf8'),
) as {
  version: string
}

export function daemonInfo({ core, actions, operations, plugins }: HostParts, call: Call): DaemonInfo {
  call.check('NoFields')
  const routes = [...operations.flatMap(({ route }) => route ?? []), ...plugins.routes]
  return {
    version,
    node: core.node,
    actions: [...actions.keys()].sort(),
    routes: routes.map(({ method, path }) => `${method} ${path}`),
    traces_callers: platform().tracer !== undefined,
    protected_paths: call.isLocal ? [...core.protectedPaths] : undefined,
  }
}
