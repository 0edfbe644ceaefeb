// Check boxes and radio buttons that are only drawn, as in a form that was printed to PDF.
import {
  type Box,
  heightOf,
  holds,
  middleOf,
  overlap,
  type Rules,
  widthOf,
  type Word,
} from '../layout/shapes.js'
import { checkBox } from '../office/symbols.js'
import type { SmallFigure } from './drawings.js'

/** In points. A smaller one is a bullet. */
const MIN_SIDE = 6
/** More strokes than these are hatching. */
const MAX_MARKS = 4
const TYPED_MARK = /^[xX×✓✔✕✖✗✘]$/

/** `slack` is in points. */
const liesIn = (outer: Box, inner: Box, slack: number): boolean =>
  inner.left > outer.left - slack &&
  inner.right < outer.right + slack &&
  inner.top > outer.top - slack &&
  inner.bottom < outer.bottom + slack

const isFrame = ({ shape }: SmallFigure): boolean => shape === 'square' || shape === 'circle'
const isLevel = (box: Box, y: number): boolean => y > box.top && y < box.bottom
const isPale = (colour: number): boolean => [0, 8, 16].every((shift) => ((colour >> shift) & 0xff) >= 0xe0)

/** Whether it is ticked, or undefined if it is no box to tick, as the coloured square in a chart's key is not. */
function isTicked(frame: SmallFigure, figures: SmallFigure[], typed: Word[]): boolean | undefined {
  const side = widthOf(frame)
  const layers = figures.filter(
    (figure) => isFrame(figure) && liesIn(frame, figure, 1) && widthOf(figure) > 0.75 * side,
  )
  // A tick may reach out of its box.
  const marks = figures.filter(
    (figure) =>
      liesIn(frame, figure, isFrame(figure) ? 1 : 0.6 * side) &&
      isLevel(frame, (figure.top + figure.bottom) / 2) &&
      overlap(frame, figure) > 0.1 * side &&
      !layers.includes(figure),
  )
  if (marks.length > MAX_MARKS || !typed.every(({ text }) => TYPED_MARK.test(text))) return undefined
  const ground = layers.findLast(({ fill }) => fill !== undefined)?.fill ?? 0xffffff
  const shows = ({ fill, stroke }: SmallFigure): boolean => (stroke ?? fill ?? ground) !== ground
  // Anything else in a square or a circle makes it an icon.
  const isMark = ({ shape }: SmallFigure): boolean =>
    frame.shape === 'circle' ? shape === 'circle' : shape !== 'block'
  if (typed.length > 0 || marks.some(shows)) return marks.every(isMark) || undefined
  return isPale(ground) && layers.some(shows) ? false : undefined
}

/** The words with `[x]` or `[ ]` for each box, and the rules without the boxes' sides. A box under one of `covers` is left out. */
export function withCheckBoxes(
  given: Word[],
  rules: Rules,
  figures: SmallFigure[],
  covers: Box[],
): [Word[], Rules] {
  const frames: SmallFigure[] = []
  for (const figure of figures.toSorted((a, b) => widthOf(b) - widthOf(a))) {
    if (isFrame(figure) && widthOf(figure) >= MIN_SIDE && !frames.some((frame) => liesIn(frame, figure, 1)))
      frames.push(figure)
  }
  const states = frames.map((frame) =>
    isTicked(
      frame,
      figures,
      given.filter((word) => holds(frame, word)),
    ),
  )
  let [words, { across, down }] = [given, rules]
  for (const [index, frame] of frames.entries()) {
    const [side, y] = [widthOf(frame), (frame.top + frame.bottom) / 2]
    // Squares that touch are the cells of a grid, or take a letter each.
    const touches = (other: Box): boolean =>
      other !== frame && isLevel(other, y) && overlap(frame, other) > -2
    if (
      frames.some(touches) ||
      covers.some((cover) => liesIn(frame, cover, side) && isLevel(cover, y) && overlap(frame, cover) > 0)
    )
      continue
    const typed = given.filter((word) => holds(frame, word))
    const [label] = given
      .filter((word) => isLevel(frame, heightOf(word)) && !typed.includes(word))
      .sort((a, b) => Math.abs(middleOf(a) - middleOf(frame)) - Math.abs(middleOf(b) - middleOf(frame)))
    if (!label || side < 0.45 * label.size || side > 2.5 * label.size) continue
    const ticked = states[index]
    // In a chart's key, a white square is one colour among others of its size.
    const isInKey = (other: Box, at: number): boolean =>
      states[at] === undefined && Math.abs(widthOf(other) - side) < 0.2
    if (ticked === undefined || (!states.includes(true) && frames.some(isInKey))) continue
    const { left, right } = frame
    const { baseline, size } = label
    words = words.filter((word) => !typed.includes(word))
    words.push({
      text: checkBox(ticked),
      field: 'box',
      left,
      right,
      baseline,
      size,
      from: NaN,
      to: NaN,
    })
    across = across.filter(
      ({ at, from, to }) => !liesIn(frame, { left: from, right: to, top: at, bottom: at }, 1),
    )
    down = down.filter(
      ({ at, from, to }) => !liesIn(frame, { left: at, right: at, top: from, bottom: to }, 1),
    )
  }
  return [words, { across, down }]
}
