// Generated from schema/ by `npm run types`. Change the schemas, not this file.

export type ConformanceActorKind =
  | 'agent'
  | 'http'
  | 'harness'
  | 'service'
  | 'anonymous'
  | 'tcp'
  | 'unregistered'
  | 'peer'
  | 'file_peer'
  | 'dialling_peer'
  | 'credential'
  | 'token'

/**
 * Every definition, by name.
 */
export interface CaseDefinitions {
  ConformanceTopic: ConformanceTopic
  ConformanceCase: ConformanceCase
  ConformanceActorKind: ConformanceActorKind
  ConformanceFile: ConformanceFile
  ConformanceActorStep: ConformanceActorStep
  ConformanceDaemonStep: ConformanceDaemonStep
}
export interface ConformanceTopic {
  description: string
  /**
   * @minItems 1
   */
  cases: [ConformanceCase, ...ConformanceCase[]]
}
export interface ConformanceCase {
  /**
   * one line without #
   */
  name: string
  profile: 'baseline' | 'extended'
  note?: string
  /**
   * The daemon’s variables. Cases with equal settings share a daemon.
   */
  settings?: {
    [k: string]: string
  }
  /**
   * How each actor reaches the daemon. With lists, the case runs once for each position in the longest.
   */
  actors: {
    [k: string]: ConformanceActorKind | [ConformanceActorKind, ...ConformanceActorKind[]]
  }
  files?: {
    [k: string]: ConformanceFile
  }
  /**
   * @minItems 1
   */
  steps: [ConformanceActorStep | ConformanceDaemonStep, ...(ConformanceActorStep | ConformanceDaemonStep)[]]
}
/**
 * Its bytes are `text`, `hex`, `noise` or the files in `join`, `repeat` times over.
 */
export interface ConformanceFile {
  name?: string
  media_type?: string
  text?: string
  /**
   * pairs of lower-case hex digits
   */
  hex?: string
  /**
   * So many pseudo-random bytes.
   */
  noise?: number
  join?: string[]
  repeat?: number
  /**
   * What lies at the file’s `path`.
   */
  on_disk?: 'file' | 'symlink' | 'fifo' | 'folder'
  /**
   * Its `path`, where that matters.
   */
  at?: string
  /**
   * Where a symlink or hard link at `path` leads.
   */
  link_to?: string
}
export interface ConformanceActorStep {
  note?: string
  who: string
  do:
    | 'attach'
    | 'read_attachment'
    | 'send'
    | 'reply'
    | 'replies'
    | 'attachment_limits'
    | 'list_attachments'
    | 'upload_status'
    | 'upload_abort'
    | 'revoke_attachment'
    | 'message_status'
    | 'attachment_progress'
    | 'check_send'
    | 'list'
    | 'watch'
    | 'daemon_info'
    | 'create_token'
    | 'list_tokens'
    | 'revoke_token'
    | 'health'
    | 'daemon_files'
    | 'purge_files'
    | 'purge_text'
    | 'compact'
    | 'list_all_tokens'
    | 'revoke_any_token'
    | 'invite_peer'
    | 'join_peer'
    | 'list_peers'
    | 'remove_peer'
    | 'read_all'
    | 'receive'
    | 'http'
    | 'line'
    | 'disconnect'
    | 'reconnect'
    | 'release'
    | 'refuse'
  /**
   * The socket for this step, where the actor’s process has a choice.
   */
  via?: 'agent' | 'http'
  /**
   * Attaches this file inline, and by default expects its Ref.
   */
  file?: string
  with?: {
    [k: string]: unknown
  }
  /**
   * What the answer must hold. Without it, any success will do.
   */
  expect?: {
    [k: string]: unknown
  }
  /**
   * Repeats the step until it gets the expected answer.
   */
  eventually?: true
  /**
   * Seconds for which the daemon is meant to hold this step up. They are added to the timeout.
   */
  waits?: number
  /**
   * Takes the step so many times.
   */
  times?: number
  /**
   * Names the answer for later steps.
   */
  as?: string
}
export interface ConformanceDaemonStep {
  note?: string
  do: 'wait' | 'restart' | 'start_second' | 'inspect'
  with?: {
    seconds?: number
    signal?: 'SIGTERM' | 'SIGKILL'
    settings?: {
      [k: string]: string
    }
  }
  expect?: {
    [k: string]: unknown
  }
  eventually?: true
  /**
   * Seconds that are added to the timeout of `eventually`.
   */
  waits?: number
}
