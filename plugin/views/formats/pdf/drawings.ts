// What a PDF's page has besides text: rules, shaded areas and pictures.
import { type Box, type Rules } from '../layout/shapes.js'
import type { Frame } from './characters.js'
import { direct, floatAt, integerAt, SCRATCH } from './pdfium.js'

const [TEXT, PATH, IMAGE, FORM] = [1, 2, 3, 5]
const [LINE_TO, MOVE_TO] = [0, 2]
const INVISIBLE = 3
const WHITE = 0xffffff
/** In points. A filled shape that is thinner is a rule. */
const MAX_RULE_WIDTH = 3.5
const MAX_SKEW = 0.7
/** More are a drawing, and not the shading of cells. */
const MAX_AREAS = 3000
const MAX_SEGMENTS = 10_000
/** In points. A larger figure is no check box. */
const MAX_SMALL_SIDE = 22
/** More are a drawing, and not a form. */
const MAX_SMALL_FIGURES = 2000

type Point = [x: number, y: number]
type Placing = (x: number, y: number) => Point

interface Area extends Box {
  colour: number
}

/** What may be a check box, or the mark in one. */
export interface SmallFigure extends Box {
  /** A `square` may have round corners. A `block` has only level and upright sides, as a tick or a cross has not. */
  shape: 'square' | 'circle' | 'block' | 'other'
  fill?: number
  stroke?: number
}

export interface Drawings {
  rules: Rules
  figures: SmallFigure[]
  pictures: Box[]
}

/** Applies the object's own matrix before `outer`. */
function placingOf(object: number, outer: Placing): Placing {
  direct.FPDFPageObj_GetMatrix(object, SCRATCH)
  const [a, b, c, d, e, f] = [floatAt(0), floatAt(1), floatAt(2), floatAt(3), floatAt(4), floatAt(5)]
  return (x, y) => outer(a * x + c * y + e, b * x + d * y + f)
}

/** Visits each object, also within the groups that PDF calls forms. */
function walk(
  page: number,
  placing: Placing,
  visit: (object: number, type: number, outer: Placing) => void,
): void {
  function enter(object: number, outer: Placing): void {
    const type = direct.FPDFPageObj_GetType(object)
    if (type !== FORM) return visit(object, type, outer)
    const inner = placingOf(object, outer)
    for (let index = 0, count = direct.FPDFFormObj_CountObjects(object); index < count; index++)
      enter(direct.FPDFFormObj_GetObject(object, index), inner)
  }
  for (let index = 0, count = direct.FPDFPage_CountObjects(page); index < count; index++)
    enter(direct.FPDFPage_GetObject(page, index), placing)
}

export function boxAround(points: Point[]): Box {
  const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity }
  for (const [x, y] of points) {
    box.left = Math.min(box.left, x)
    box.right = Math.max(box.right, x)
    box.top = Math.min(box.top, y)
    box.bottom = Math.max(box.bottom, y)
  }
  return box
}

/** The separate figures of a path, each with its points and its straight sides. */
function figuresOf(path: number, placing: Placing): { points: Point[]; sides: Box[] }[] {
  const figures: { points: Point[]; sides: Box[] }[] = []
  const count = direct.FPDFPath_CountSegments(path)
  for (let index = 0; index < count && count <= MAX_SEGMENTS; index++) {
    const segment = direct.FPDFPath_GetPathSegment(path, index)
    const type = direct.FPDFPathSegment_GetType(segment)
    direct.FPDFPathSegment_GetPoint(segment, SCRATCH, SCRATCH + 4)
    const point = placing(floatAt(0), floatAt(1))
    if (type === MOVE_TO || index === 0) figures.push({ points: [], sides: [] })
    const { points, sides } = figures.at(-1)!
    if (type === LINE_TO && points.length > 0) sides.push(boxAround([points.at(-1)!, point]))
    points.push(point)
    if (direct.FPDFPathSegment_GetClose(segment)) sides.push(boxAround([point, points[0]!]))
  }
  return figures
}

/** Undefined if it is transparent. */
function colourOf(path: number, get: typeof direct.FPDFPageObj_GetFillColor): number | undefined {
  if (!get(path, SCRATCH, SCRATCH + 4, SCRATCH + 8, SCRATCH + 12)) return 0
  return integerAt(3) === 0 ? undefined : (integerAt(0) << 16) | (integerAt(1) << 8) | integerAt(2)
}

/** Adds a box as a rule, if it is that thin. */
function addRule({ across, down }: Rules, { left, right, top, bottom }: Box, maxWidth: number): boolean {
  const [width, height] = [right - left, bottom - top]
  if (Math.min(width, height) > maxWidth) return false
  if (width >= height) across.push({ at: (top + bottom) / 2, from: left, to: right })
  else down.push({ at: (left + right) / 2, from: top, to: bottom })
  return true
}

/** Later areas lie on top. */
function colourAt(areas: Area[], x: number, y: number): number {
  return (
    areas.findLast(({ left, right, top, bottom }) => x > left && x < right && y > top && y < bottom)
      ?.colour ?? WHITE
  )
}

/** An edge can be seen where the colour changes. */
function addEdges({ across, down }: Rules, areas: Area[]): void {
  for (const { left, right, top, bottom } of areas) {
    const [x, y] = [(left + right) / 2, (top + bottom) / 2]
    for (const at of [top, bottom]) {
      if (colourAt(areas, x, at - MAX_SKEW) !== colourAt(areas, x, at + MAX_SKEW))
        across.push({ at, from: left, to: right, isEdge: true })
    }
    for (const at of [left, right]) {
      if (colourAt(areas, at - MAX_SKEW, y) !== colourAt(areas, at + MAX_SKEW, y))
        down.push({ at, from: top, to: bottom, isEdge: true })
    }
  }
}

/** A white rule can be seen only on shading. */
function addWhiteRules(rules: Rules, white: Rules, areas: Area[]): void {
  const shaded = areas.filter(({ colour }) => colour !== WHITE)
  const isShaded = (x: number, y: number): boolean =>
    shaded.some(
      ({ left, right, top, bottom }) =>
        x > left - MAX_RULE_WIDTH &&
        x < right + MAX_RULE_WIDTH &&
        y > top - MAX_RULE_WIDTH &&
        y < bottom + MAX_RULE_WIDTH,
    )
  for (const rule of white.across) if (isShaded((rule.from + rule.to) / 2, rule.at)) rules.across.push(rule)
  for (const rule of white.down) if (isShaded(rule.at, (rule.from + rule.to) / 2)) rules.down.push(rule)
}

const isSquare = ({ left, right, top, bottom }: Box): boolean =>
  Math.min(right - left, bottom - top) <= MAX_SKEW

function shapeOf({ left, right, top, bottom }: Box, points: Point[], sides: Box[]): SmallFigure['shape'] {
  const side = right - left
  const isOnRim = ([x, y]: Point): boolean =>
    Math.hypot(x - (left + right) / 2, y - (top + bottom) / 2) > 0.45 * side
  if (!sides.every(isSquare)) return 'other'
  const isStraight = sides.some((each) => each.right - each.left > 0.3 * side)
  if (Math.abs(bottom - top - side) < 0.12 * side && points.length > 3 && points.every(isOnRim))
    return isStraight ? 'square' : 'circle'
  return isStraight ? 'block' : 'other'
}

export function drawingsOf(page: number, frame: Frame): Drawings {
  const rules: Rules = { across: [], down: [] }
  const white: Rules = { across: [], down: [] }
  const pictures: Box[] = []
  const areas: Area[] = []
  const figures: SmallFigure[] = []

  function addPath(path: number, placing: Placing): void {
    direct.FPDFPath_GetDrawMode(path, SCRATCH, SCRATCH + 4)
    const [isFilled, isStroked] = [integerAt(0) !== 0, integerAt(1) !== 0]
    const colour = isFilled ? colourOf(path, direct.FPDFPageObj_GetFillColor) : undefined
    const stroke = isStroked ? colourOf(path, direct.FPDFPageObj_GetStrokeColor) : undefined
    for (const { points, sides } of figuresOf(path, placing)) {
      if (stroke !== undefined)
        for (const side of sides) addRule(stroke === WHITE ? white : rules, side, MAX_SKEW)
      const box = boxAround(points)
      if (Math.max(box.right - box.left, box.bottom - box.top) <= MAX_SMALL_SIDE && !isSquare(box))
        figures.push({ ...box, shape: shapeOf(box, points, sides), fill: colour, stroke })
      if (colour === undefined || sides.length < 3) continue
      if (
        !addRule(colour === WHITE ? white : rules, box, MAX_RULE_WIDTH) &&
        points.length <= 6 &&
        sides.every(isSquare)
      )
        areas.push({ ...box, colour })
    }
  }

  walk(page, frame.point.bind(frame), (object, type, outer) => {
    if (type === PATH) addPath(object, placingOf(object, outer))
    if (type !== IMAGE) return
    const placing = placingOf(object, outer)
    const box = boxAround([placing(0, 0), placing(0, 1), placing(1, 0), placing(1, 1)])
    if (!addRule(rules, box, MAX_RULE_WIDTH / 2)) pictures.push(box)
  })
  if (areas.length <= MAX_AREAS) {
    addEdges(rules, areas)
    addWhiteRules(rules, white, areas)
  }
  return { rules, pictures, figures: figures.length > MAX_SMALL_FIGURES ? [] : figures }
}

/** Keeps the page's text from being drawn. */
export function hideText(page: number): void {
  walk(
    page,
    (x, y) => [x, y],
    (object, type) => type === TEXT && direct.FPDFTextObj_SetTextRenderMode(object, INVISIBLE),
  )
}
