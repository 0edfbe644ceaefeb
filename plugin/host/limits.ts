// The daemon's fixed limits on what callers can make it hold or do. docs/limits.md states them for users.
const KIB = 2 ** 10
const MIB = 2 ** 20

export const MAX_WAIT_SECONDS = 60
export const MAX_QUEUED_PER_SESSION = 100
export const MAX_HELD_PER_PEER = 5000
export const MAX_TOKENS_PER_ADDRESS = 100
export const MAX_LIVE_SESSIONS = 10_000
/** For one process. */
export const MAX_NEW_SESSIONS_A_DAY = 15_000
/** Past this, a session's oldest subagent is forgotten. */
export const MAX_SUBAGENTS_PER_SESSION = 256

/** Of the sessions that are not live, a list has this many: those seen most lately. */
export const MAX_INACTIVE_LISTED = 2000
/** One answer has so many replies, or so many bytes of them, but at least one. */
export const MAX_REPLIES_PER_ANSWER = 1000
export const MAX_REPLY_BYTES_PER_ANSWER = MIB

/** Each kind of listener has its own count, so that callers on TCP can't shut out those on the sockets. */
export const MAX_CONNECTIONS = { local: 4096, tcp: 1024, peers: 256 } as const
/** Connections past a TCP listener's limit, which may yet show a token or a certificate. One more ends the oldest. */
export const MAX_ON_TRIAL = 256

/** Reading from a connection pauses while so many frames, or so many bytes of them, are unanswered. */
export const MAX_UNANSWERED_FRAMES = 64
export const MAX_UNANSWERED_BYTES = MIB
/** HTTP requests that wait behind another on one connection. */
export const MAX_PIPELINED_REQUESTS = 128

/** What all connections together may hold in memory, unless four frames of the largest size are more. */
export const MAX_BUFFERED_BYTES = 128 * MIB
/** A connection that holds no more than this is not counted, and never cut to make room. */
export const UNCOUNTED_BYTES = 16 * KIB

/** Requests to plugins' routes, such as uploads and downloads, that run at once. Others wait for their turn. */
export const MAX_TRANSFERS = { identified: 96, anonymous: 32, peers: 32 } as const

export const MAX_REFUSALS_LOGGED_A_MINUTE = 1000
