// The pictures, shapes and objects that a run of Word can hold.
import { describedPicture, drawnLines, embeddedLine, pictureLine, type Source } from '../office/graphics.js'
import { attribute, child, descendants, type Element } from '../office/xml.js'

export interface Drawn {
  /** What stands in the line itself. */
  inline: string[]
  /** What follows the paragraph. */
  blocks: string[]
}

/** `textOf` reads the paragraphs and tables of a text box. */
export function drawnIn(drawing: Element, source: Source, textOf: (box: Element) => string): Drawn {
  const drawn: Drawn = { inline: [], blocks: [] }
  const { relationships, omissions } = source
  const [object] = drawing.children.filter(({ name }) =>
    ['OLEObject', 'objectEmbed', 'objectLink', 'control'].includes(name),
  )
  if (object?.name === 'control') {
    omissions.count('ActiveX control(s)')
    return { inline: ['(A control, whose value is not known.)'], blocks: [] }
  }
  if (object)
    return {
      inline: [embeddedLine(object, attribute(object, 'ProgID') ?? attribute(object, 'progId'), source)],
      blocks: [],
    }

  const frame = drawing.children.find(({ name }) => name === 'inline' || name === 'anchor')
  const pictures = frame?.name === 'anchor' ? drawn.blocks : drawn.inline
  const described = new Map(
    descendants(drawing, 'shape').map((shape) => [child(shape, 'imagedata'), shape.attributes.alt]),
  )
  const contents = descendants(
    drawing,
    'txbxContent',
    'pic',
    'imagedata',
    'chart',
    'relIds',
    'textpath',
    'contentPart',
    'model3d',
  )
  for (const content of contents) {
    const { name, attributes } = content
    if (name === 'pic') pictures.push(pictureLine(content, source, child(frame, 'docPr')))
    else if (name === 'chart' || name === 'relIds') drawn.blocks.push(drawnLines(content, source).join('\n'))
    else if (name === 'contentPart') omissions.count('ink drawing(s)')
    else if (name === 'model3d') omissions.count('3D model(s)')
    else if (name === 'imagedata') {
      const file = relationships.namedBy(content)
      if (file) pictures.push(describedPicture(described.get(content), file, source))
    } else {
      // A watermark is such a path of text.
      const text = name === 'textpath' ? attributes.string : textOf(content)
      if (text) drawn.blocks.push(`Text box:${text.startsWith('|') ? '\n' : ' '}${text}`)
    }
  }
  const description = child(frame, 'docPr')?.attributes.descr
  if (contents.length === 0 && description) pictures.push(describedPicture(description, undefined, source))
  else if (contents.length === 0 && frame) omissions.count('shape(s) without text')
  return drawn
}
