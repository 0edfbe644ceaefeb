import { createSession } from './session.js'
import type { Session, SessionOptions } from './types.js'

export type * from './types.js'

/** Opens the files of one conversation, and clears what killed processes and expired uploads left there. */
export const openSession: (options: SessionOptions) => Promise<Session> = createSession
