// A colour can carry a meaning, as in "red is overdue". The text has none, so what is coloured is counted.

/** Black, or a dark grey, as `RRGGBB` or `AARRGGBB`. */
const INK = /^(auto|(..)?([0-5].)\3\3)$/i
const PAPER = /^(auto|(..)?ffffff)$/i

export const isTextColour = (colour = 'auto'): boolean => !INK.test(colour)
export const isFillColour = (colour = 'auto'): boolean => !PAPER.test(colour)

/** For `Omissions`. */
export const COLOURED_CELL = 'cell colour(s)'
export const COLOURED_TEXT = 'text colour(s)'
