// A line of a log without what differs from one run to the next.
import { withoutTimestamp } from './digest.js'

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*'
const AMOUNT = String.raw`\d[\d.,]{0,14} ?(?:[nuµm]?s|secs?|seconds?|milliseconds?|m|mins?|minutes?|h|hours?|%|[kKMG]i?B?(?:/s)?|B(?:/s)?|bytes)(?![a-zA-Z])`

const INCIDENTAL = new RegExp(
  [
    // Dates and times.
    String.raw`\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? |\b${MONTH} +\d\d?\b|\b\d\d?[ /-]${MONTH}\b`,
    String.raw`\b\d{4}[-/]\d\d[-/]\d\dT?|\b\d\d?/\d\d?/\d\d+|(?<!\d)\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| ?[AP]M| min| h)?`,
    // Seconds since a start, before each line.
    String.raw`^(?:#\d+ )?\[? *\d+\.\d+\]? `,
    // Durations, sizes, rates and progress.
    String.raw`(?<![\w.])(?:${AMOUNT} ?){1,3}|\[ *\d+/\d+\]|\(\d+/\d+\)`,
    // A test's place in its run, and the worker that ran it.
    String.raw`^ *\d+/\d+ |(?<=^ *ok )\d+|\b(?:gw|[Tt]hread-|[Ww]orker-|pool-|exec-)\d+`,
    // Ids: UUIDs, hashes, addresses, temporary names, long numbers, and numbers that are called ids.
    String.raw`\b[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}\b|\b0x[\da-fA-F]+|\b\d+(?:\.\d+){3}(?::\d+)?\b`,
    String.raw`(?<=/(?:tmp|temp|_temp|T)/)[\w.-]+|(?<![a-zA-Z\d])(?=[a-f]*\d)[\da-f]{6,}(?![a-zA-Z\d])`,
    String.raw`\b(?=(?:[a-zA-Z]*\d+[a-zA-Z]){2})[a-zA-Z\d]{8,}\b|\b\d+\.\d{5,}|\d{5,}|#\d+`,
    String.raw`(?<=(?:\b|_)(?:[pt]?id|PID|port|seed|thread|worker|job|run|build|time|duration(?:_[mn]?s)?|elapsed|took)\W{1,3})\d[\w.]*|(?<=(?:\b|_)id["']?[=:] ?["']?)[\w-]+`,
  ].join('|'),
  'g',
)

/** Longer lines are data, whose every character counts. */
const MAX_MASKED_CHARACTERS = 5000

export function looseLine(line: string): string {
  const rest = withoutTimestamp(line)
  const masked =
    rest.slice(0, MAX_MASKED_CHARACTERS).replace(INCIDENTAL, '') + rest.slice(MAX_MASKED_CHARACTERS)
  return masked.replace(/\s+/g, ' ').trim()
}
