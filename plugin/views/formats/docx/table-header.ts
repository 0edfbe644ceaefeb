// Markdown needs a header for each table, and most tables in Word don't say whether they have one.

const MAX_HEADING_CHARACTERS = 64

const isFigure = (cell = ''): boolean => /^[-+]?\d[-\d.,:/ ]*%?$/.test(cell)

/** Headings are short, differ from each other, and are mostly words where figures stand below them. */
function areHeadings(first: string[], body: string[][]): boolean {
  const overFigures = first.filter((_, at) => {
    const below = body.map((row) => row[at]).filter(Boolean)
    return below.length > 0 && below.every(isFigure)
  })
  return (
    body.length > 0 &&
    first.every((cell, at) => (cell !== '' || at === 0) && cell.length <= MAX_HEADING_CHARACTERS) &&
    new Set(first).size === first.length &&
    2 * overFigures.filter(isFigure).length < Math.max(overFigures.length, 1)
  )
}

/** Puts an empty header above a first row that is like the others. */
export function withHeader(rows: string[][]): string[][] {
  return areHeadings(rows[0]!, rows.slice(1)) ? rows : [[], ...rows]
}
