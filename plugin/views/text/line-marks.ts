import type { Text, ViewedFile } from '../tree.js'
import type { LinePlace } from './runs.js'

const SPACING_BYTES = 256 * 1024
/** A shorter text is passed so quickly that nothing is kept for it. */
const FEWEST_BYTES = 4 * 1024 ** 2

interface Saved {
  marks: LinePlace[]
  returnsEndLines?: boolean
}

/** Where some of a long text's lines start, as far as any call has passed it. So the next need not count from the top. */
export class LineMarks {
  /** As for `Text`, once that is known. Finding it out may take a pass over all of the text. */
  returnsEndLines?: boolean
  private readonly key: string
  private readonly marks: LinePlace[]
  private readonly known?: number

  /** `which` tells this text from the file's others. */
  constructor(
    private readonly file: ViewedFile,
    private readonly text: Text,
    which: unknown[],
  ) {
    this.key = `line marks ${JSON.stringify([text.bytes.size, ...which])}`
    const saved = text.bytes.size > FEWEST_BYTES ? file.recall<Saved>(this.key) : undefined
    this.marks = [...(saved?.marks ?? [])]
    this.known = saved?.marks.length
    this.returnsEndLines = saved?.returnsEndLines
  }

  /** The last mark that is not past this line. */
  before(line: number): LinePlace | undefined {
    return this.marks.findLast(({ number }) => number <= line)
  }

  pass({ number, offset }: LinePlace): void {
    if (offset >= (this.marks.at(-1)?.offset ?? 0) + SPACING_BYTES) this.marks.push({ number, offset })
  }

  async save(): Promise<void> {
    const { marks, returnsEndLines } = this
    if (this.text.bytes.size > FEWEST_BYTES && marks.length !== this.known)
      await this.file.remember(this.key, { marks, returnsEndLines } satisfies Saved)
  }
}
