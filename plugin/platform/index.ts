import { linux } from './linux.js'
import type { Platform } from './types.js'

export type * from './types.js'

/** The operating system that this process runs on. */
export function platform(): Platform {
  return linux
}
