import { createRequire } from 'node:module'
import type * as Koffi from 'koffi'

let loaded: { koffi: typeof Koffi; libc: ReturnType<typeof Koffi.load> } | undefined

/** A function of the C library that Node does not offer. It gives 0, or the errno of its failure. */
export function systemCall<Args extends unknown[]>(declaration: string): (...args: Args) => number {
  let call: ((...args: Args) => number) | undefined
  return (...args) => {
    // Loaded at the first call, so that a command that makes none starts sooner.
    if (!loaded) {
      const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi
      loaded = { koffi, libc: koffi.load(null) }
    }
    call ??= loaded.libc.func(declaration) as (...args: Args) => number
    return call(...args) === 0 ? 0 : loaded.koffi.errno()
  }
}
