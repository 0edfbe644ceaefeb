// What is laid over a PDF's page: a form's fields, links, comments and attached files.
import type { Box, Word } from '../layout/shapes.js'
import { oneLine } from '../markdown.js'
import type { Frame } from './characters.js'
import { boxAround } from './drawings.js'
import { floatAt, type Pdf, pdfium, SCRATCH, stringFrom, withString } from './pdfium.js'

const SUBTYPES = {
  link: 2,
  freeText: 3,
  highlight: 9,
  strikeOut: 12,
  stamp: 13,
  caret: 14,
  popup: 16,
  file: 17,
  widget: 20,
  redaction: 28,
}
const FIELDS = { button: 1, checkBox: 2, radio: 3, comboBox: 4, listBox: 5, signature: 7 }
const ACTIONS = { otherFile: 2, uri: 3, launch: 4 }
const [HIDDEN, NO_VIEW] = [2, 32]
const PASSWORD = 1 << 13
const FLATTEN_SUCCESS = 1

/** In points: the type of a field whose own is not known. */
const FIELD_SIZE = 10

/** What a comment is called, where that says more than "comment". */
const REMARKS = {
  [SUBTYPES.highlight]: 'highlight',
  [SUBTYPES.stamp]: 'stamp',
  [SUBTYPES.caret]: 'insertion',
  [SUBTYPES.redaction]: 'marked for redaction',
}

export interface Comment {
  kind: string
  author: string
  text: string
  /** The words that it marks, or else where it stands. */
  boxes: Box[]
  marksWords: boolean
}

export interface Annotations {
  /** The fields' values and the text boxes, which stand among the page's words. */
  words: (Word & Box)[]
  links: { box: Box; address: string }[]
  struck: Box[]
  comments: Comment[]
  files: string[]
}

function* annotationsOn(page: number): Generator<[annotation: number, subtype: number]> {
  for (let index = 0, count = pdfium.FPDFPage_GetAnnotCount(page); index < count; index++) {
    const annotation = pdfium.FPDFPage_GetAnnot(page, index)
    try {
      if (annotation && !(pdfium.FPDFAnnot_GetFlags(annotation) & (HIDDEN | NO_VIEW)))
        yield [annotation, pdfium.FPDFAnnot_GetSubtype(annotation)]
    } finally {
      pdfium.FPDFPage_CloseAnnot(annotation)
    }
  }
}

const entryOf = (annotation: number, key: string): string =>
  oneLine(stringFrom((...buffer) => pdfium.FPDFAnnot_GetStringValue(annotation, key, ...buffer)))

export const nameOfFile = (attachment: number): string =>
  stringFrom((...buffer) => pdfium.FPDFAttachment_GetName(attachment, ...buffer))

/** The attached file of an annotation that has one, or 0. */
export const fileOf = (annotation: number): number =>
  pdfium.FPDFAnnot_GetSubtype(annotation) === SUBTYPES.file
    ? pdfium.FPDFAnnot_GetFileAttachment(annotation)
    : 0

const pointsRead = (count: number, frame: Frame): Box =>
  boxAround(Array.from({ length: count }, (_, at) => frame.point(floatAt(2 * at), floatAt(2 * at + 1))))

function boxOf(annotation: number, frame: Frame): Box {
  pdfium.FPDFAnnot_GetRect(annotation, SCRATCH)
  return pointsRead(2, frame)
}

/** A box for each line that it marks, or else its own. */
function boxesOf(annotation: number, frame: Frame): Box[] {
  const boxes = Array.from({ length: pdfium.FPDFAnnot_CountAttachmentPoints(annotation) }, (_, index) => {
    pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, SCRATCH)
    return pointsRead(4, frame)
  })
  return boxes.length > 0 ? boxes : [boxOf(annotation, frame)]
}

/** Undefined for a link within the document. */
function addressOf({ document }: Pdf, annotation: number): string | undefined {
  const action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation))
  const type = action && pdfium.FPDFAction_GetType(action)
  if (type === ACTIONS.uri)
    return stringFrom((...buffer) => pdfium.FPDFAction_GetURIPath(document, action, ...buffer), 'utf8')
  if (type !== ACTIONS.otherFile && type !== ACTIONS.launch) return undefined
  return stringFrom((...buffer) => pdfium.FPDFAction_GetFilePath(action, ...buffer), 'utf8')
}

/** A list shows its options' labels, and stores their codes. */
function chosenLabels({ form }: Pdf, widget: number): string {
  return Array.from({ length: pdfium.FPDFAnnot_GetOptionCount(form, widget) }, (_, index) => index)
    .filter((index) => pdfium.FPDFAnnot_IsOptionSelected(form, widget, index))
    .map((index) =>
      stringFrom((...buffer) => pdfium.FPDFAnnot_GetOptionLabel(form, widget, index, ...buffer)),
    )
    .join(', ')
}

/** Undefined for a button or a signature, which says what its appearance says. */
function valueOf(pdf: Pdf, widget: number): Pick<Word, 'text' | 'field'> | undefined {
  const type = pdfium.FPDFAnnot_GetFormFieldType(pdf.form, widget)
  if (type === FIELDS.button || type === FIELDS.signature) return undefined
  const value = stringFrom((...buffer) => pdfium.FPDFAnnot_GetFormFieldValue(pdf.form, widget, ...buffer))
  if (type === FIELDS.checkBox || type === FIELDS.radio) {
    const state = entryOf(widget, 'AS') || (type === FIELDS.checkBox ? entryOf(widget, 'V') : '')
    return { text: state === '' || state === 'Off' ? '[ ]' : '[x]', field: 'box' }
  }
  const isList = type === FIELDS.comboBox || type === FIELDS.listBox
  const text = oneLine((isList && chosenLabels(pdf, widget)) || value || entryOf(widget, 'V'))
  const isSecret = type >= 0 && !isList && pdfium.FPDFAnnot_GetFormFieldFlags(pdf.form, widget) & PASSWORD
  return { text: isSecret ? '*'.repeat(text.length) : text, field: 'value' }
}

/** Its text stands on the first line of its box, or in the middle of a box for one line. */
function wordIn(box: Box, value: Pick<Word, 'text' | 'field'>): Word & Box {
  const baseline = Math.min((box.top + box.bottom) / 2 + 0.3 * FIELD_SIZE, box.top + 1.6 * FIELD_SIZE)
  const right = Math.min(box.right, box.left + 0.5 * FIELD_SIZE * value.text.length)
  return { ...value, ...box, right, baseline, size: FIELD_SIZE, from: NaN, to: NaN }
}

export function annotationsOf(pdf: Pdf, page: number, frame: Frame): Annotations {
  const found: Annotations = { words: [], links: [], struck: [], comments: [], files: [] }
  for (const [annotation, subtype] of annotationsOn(page)) {
    if (subtype === SUBTYPES.popup) continue
    if (subtype === SUBTYPES.link) {
      const address = addressOf(pdf, annotation)
      if (address) found.links.push(...boxesOf(annotation, frame).map((box) => ({ box, address })))
    } else if (subtype === SUBTYPES.widget) {
      const value = valueOf(pdf, annotation)
      if (value?.text) found.words.push(wordIn(boxOf(annotation, frame), value))
    } else if (subtype === SUBTYPES.freeText) {
      const text = entryOf(annotation, 'Contents')
      if (text)
        found.words.push(wordIn(boxOf(annotation, frame), { text: `[text box: ${text}]`, field: 'value' }))
    } else {
      const boxes = boxesOf(annotation, frame)
      const marksWords =
        (subtype >= SUBTYPES.highlight && subtype <= SUBTYPES.strikeOut) || subtype === SUBTYPES.redaction
      const text =
        entryOf(annotation, 'Contents') || (subtype === SUBTYPES.stamp ? entryOf(annotation, 'Name') : '')
      if (subtype === SUBTYPES.strikeOut) found.struck.push(...boxes)
      if (fileOf(annotation)) found.files.push(nameOfFile(fileOf(annotation)))
      if (text || subtype in REMARKS)
        found.comments.push({
          kind: text && marksWords ? 'comment' : (REMARKS[subtype] ?? 'comment'),
          author: entryOf(annotation, 'T'),
          text,
          boxes,
          marksWords,
        })
    }
  }
  return found
}

/** PDFium can make a text box's appearance only from fonts of the file's own, so its words go on the page itself. */
function drawTextBox({ document }: Pdf, page: number, annotation: number): void {
  pdfium.FPDFAnnot_GetRect(annotation, SCRATCH)
  const [left, top] = [Math.min(floatAt(0), floatAt(2)), Math.max(floatAt(1), floatAt(3))]
  const letters = Math.max(Math.floor(Math.abs(floatAt(2) - floatAt(0)) / (0.55 * FIELD_SIZE)), 1)
  const lines = entryOf(annotation, 'Contents').match(new RegExp(`\\S.{0,${letters}}(?= |$)|\\S+`, 'g')) ?? []
  for (const [at, line] of lines.entries()) {
    const object = pdfium.FPDFPageObj_NewTextObj(document, 'Helvetica', FIELD_SIZE)
    withString(line, (address) => pdfium.FPDFText_SetText(object, address))
    pdfium.FPDFPageObj_Transform(object, 1, 0, 0, 1, left + 2, top - 1.2 * FIELD_SIZE * (at + 1))
    pdfium.FPDFPage_InsertObject(page, object)
  }
}

/** Some programs fill in a field or a text box, and leave it to the viewer to draw. */
export function drawMissingFields(pdf: Pdf, page: number): void {
  for (const [annotation, subtype] of annotationsOn(page)) {
    if (pdfium.FPDFAnnot_HasKey(annotation, 'AP')) continue
    if (subtype === SUBTYPES.widget) pdfium.EPDFAnnot_GenerateFormFieldAP(annotation)
    if (subtype === SUBTYPES.freeText) drawTextBox(pdf, page, annotation)
  }
}

/** Whether only its appearance tells what an annotation says, as for a signature, a button or a stamp. */
function speaksByAppearance(pdf: Pdf, annotation: number, subtype: number): boolean {
  if (!pdfium.FPDFAnnot_HasKey(annotation, 'AP')) return false
  if (subtype === SUBTYPES.widget) return valueOf(pdf, annotation) === undefined
  return (subtype === SUBTYPES.stamp || subtype === SUBTYPES.freeText) && !entryOf(annotation, 'Contents')
}

/** Makes such appearances part of the page, which must then be loaded again. Says whether there were any. */
export function flattenAppearances(pdf: Pdf, page: number): boolean {
  let hasAny = false
  for (const [annotation, subtype] of annotationsOn(page))
    hasAny ||= speaksByAppearance(pdf, annotation, subtype)
  if (!hasAny) return false
  for (const [annotation, subtype] of annotationsOn(page)) {
    if (!speaksByAppearance(pdf, annotation, subtype)) pdfium.FPDFAnnot_SetFlags(annotation, HIDDEN)
  }
  return pdfium.FPDFPage_Flatten(page, 0) === FLATTEN_SUCCESS
}
