// How strongly a line's own words say that something went wrong, whichever tool wrote it.

/** A word that stands alone, and is not a part of a path, a flag or a package's name. */
const word = (words: string): string => String.raw`(?<![\w/\\.@-])(?:${words})(?![\w/\\@-]|\.\w)`

const EXIT = /\b[Ee]xit(?:ed|ing)?(?: with)?(?: exit)? (?:code|status|value):? \(?-?[1-9]/

/** The form in which tools report a failure. */
const VERDICT = new RegExp(
  [
    word(
      'ERROR|ERR!?|FATAL|FAIL|FAILED|FAILURE|FAILURES|CRITICAL|SEVERE|PANIC|EMERG|SIG(?:SEGV|ABRT|KILL|BUS)',
    ),
    String.raw`${word('[Ee]rror|[Ff]atal|[Pp]anic|[Ff]ailure')}(?: ?\[?[A-Z]*\d+\]?)?[:\]!]`,
    String.raw`\w(?:Error|Exception|Failure)(?::|$)`,
    String.raw`^\W*(?:error|not ok|Traceback|Caused by)\b|^E {2,}\S|\d:\d+ +error |[✕✗✘✖×❌●] |\*\*\* `,
    String.raw`(?:[Ll]evel|[Ss]everity|"@l")\W{1,4}(?:[Ee]rror|[Ff]atal|[Cc]rit)|"level": ?[56]0\b|^[EF]\d{4} \d\d:`,
    String.raw`\b[1-9]\d* (?:\w+ )?(?:failed|failing|failures?|errors?)\b`,
    EXIT.source,
    'panicked|Segmentation fault|core dumped|[Oo]ut of memory|undefined reference',
  ].join('|'),
)

/** Words that are about a failure, but that a healthy run may print too. */
const COMPLAINT = new RegExp(
  [
    word(
      'errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|assert(?:ion)?|abort(?:ed|ing)?|crash(?:ed)?|killed|denied|' +
        'refused|rejected|forbidden|unauthori[sz]ed|timed out|deadlock|exceeded|exhausted|corrupt(?:ed)?|invalid|' +
        "unable to|cannot|can't|could not|couldn't|not found|no such|no space|does not exist|missing|unexpected|" +
        'unresolved|unsupported|unavailable|unreachable|mismatch(?:ed)?|conflict|went wrong|expected|received:|actual:',
    ),
    String.raw`(?:status\W{1,3}|HTTP/[\d.]+"? )[45]\d\d\b`,
  ].join('|'),
  'i',
)

const WARNING = new RegExp(`${word('warn|warning|deprecated|retry|retrying|timeout')}|\\wWarning:`, 'i')

/** Counts of nothing, such as `0 failed` and `Errors: 0`. */
const NONE =
  /\b(?:0|no|without) (?:failed|failures?|errors?|warnings?)\b(?![:=] ?\d)|\b(?:fail(?:ed|ures?)?|errors?)\W{1,3}(?:0|null|false|none|nil)\b/gi

/** A test that passed may have any word in its name, and so may a script that is only being quoted. */
const HARMLESS =
  /^\W*(?:ok|PASS|PASSED|SKIP|SKIPPED|XFAIL|RUN)\b|\b(?:PASSED|SKIPPED|XFAIL)\b|[✓✔√] |\.\.\. (?:ok|ignored|skipped)\b|\b(?:echo|printf) ["']/

const CHATTER = /^.{0,50}?(?:\b(?:DEBUG|TRACE)[\s\]:]|level\W{1,3}(?:debug|trace))/

export const [CALM, WARNS, COMPLAINS, FAILS] = [0, 0.2, 0.5, 1]

export function troubleOf(line: string): number {
  const said = line.replace(NONE, '')
  const trouble = VERDICT.test(said) ? FAILS : COMPLAINT.test(said) ? COMPLAINS : CALM
  if (trouble === CALM) return WARNING.test(said) ? WARNS : CALM
  if (HARMLESS.test(said) && !/\bFAIL/.test(said)) return CALM
  if (CHATTER.test(said)) return trouble / 3
  return trouble === COMPLAINS && WARNING.test(said) ? (WARNS + COMPLAINS) / 2 : trouble
}

/** Where in a line its trouble is named, or -1. */
export function troubleAt(line: string): number {
  const at = line.search(VERDICT)
  return at < 0 ? line.search(COMPLAINT) : at
}

/** The words with which a line names its trouble. Lines that have the same are one list, as of failed tests. */
export function kindOf(line: string): string {
  return (line.slice(Math.max(0, troubleAt(line))).match(/\p{L}+/gu) ?? []).slice(0, 3).join(' ')
}

/** Whether it says that a command, a step or the whole run ended badly. What went wrong stands before it. */
export function endsARun(line: string): boolean {
  if (/##\[error\]|\bbuild (?:has )?fail(?:ed|ure)\b|\*\*\* .*Error \d|\bjob failed/i.test(line)) return true
  return line.length < 100 && EXIT.test(line)
}

/** A command, as a shell or a CI service announces it. */
export function isCommand(line: string): boolean {
  return /^(?:(?:##\[group\])?Run |\$ |\+ )\S/.test(line)
}

/** Whether a CI service begins a step here. The step before has then ended, and well unless it said otherwise. */
export function beginsAStep(line: string): boolean {
  return /^##\[(?:group\]Run |section\]Starting: )/.test(line)
}

/** A frame of a stack trace. Its words are a program's names, and say nothing of this run. */
export function isFrame(line: string): boolean {
  return /^(?:\[\w+\])?\s*(?:at \S.*[:)\d]\)?(?: ~?\[.*\])?$|File ".*", line \d|#?\d+:? +0x[\da-f]+ )/.test(
    line,
  )
}
