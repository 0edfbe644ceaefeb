// An equation of Word or PowerPoint as LaTeX.
import { child, descendants, type Element, switchAt, valueAt } from './xml.js'

/** Pairs of a sign and its command, parted by blanks. */
const commands = (pairs: string): Map<string, string> =>
  new Map(pairs.split(/\s+/).map((pair) => [pair[0]!, `\\${pair.slice(1)}`]))

/** A sign that is not here stays as it is. */
const SIGNS =
  commands(`αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi
  πpi ρrho σsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi
  ΩOmega ×times ÷div ±pm ∓mp ⋅cdot ·cdot ∘circ ≤leq ≥geq ≠neq ≈approx ≡equiv ∝propto ∞infty ∂partial ∇nabla ∈in
  ∉notin ⊂subset ⊆subseteq ∪cup ∩cap ∀forall ∃exists →rightarrow ←leftarrow ⇒Rightarrow ⇔Leftrightarrow …ldots ⋯cdots
  ∑sum ∏prod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ‖|
  {{ }} %% ## $$ __ \\backslash`)
const ACCENTS = commands(
  '\u0300grave \u0301acute \u0302hat \u0303tilde \u0304bar \u0305bar \u0306breve \u0307dot \u0308ddot \u030ccheck \u20d7vec',
)
const ALPHABETS = new Map([
  ['double-struck', 'mathbb'],
  ['script', 'mathcal'],
  ['fraktur', 'mathfrak'],
])
/** PowerPoint stores an x as the italic 𝑥. */
const ITALIC_LETTER = /[\u{1d434}-\u{1d467}\u{1d6e2}-\u{1d71b}ℎ]/gu
const STROKES = ['strikeH', 'strikeV', 'strikeBLTR', 'strikeTLBR']
const INVISIBLE = /[\u2061-\u2064\u200b]/g

/** A blank must part a command from a letter that follows it. */
function joined(pieces: string[]): string {
  return pieces
    .filter(Boolean)
    .map((piece, at, all) =>
      /^[a-z]/i.test(piece) && /\\[a-z]+$/i.test(all[at - 1]?.slice(-20) ?? '') ? ` ${piece}` : piece,
    )
    .join('')
}

const signsOf = (text: string): string =>
  joined([...text.replace(INVISIBLE, '')].map((sign) => SIGNS.get(sign) ?? sign))

function runOf(run: Element): string {
  // Word puts a tracked change inside an equation's run, and not around it.
  const text = descendants(run, 't', 'del', 'moveFrom')
    .map(({ name, text }) => (name === 't' ? text : ''))
    .join('')
    .replace(ITALIC_LETTER, (letter) => letter.normalize('NFKC'))
    .replaceAll('−', '-')
  if (text === '') return ''
  if (switchAt(run, 'rPr', 'nor')) return `\\text{${text}}`
  const style = valueAt(run, 'rPr', 'sty') ?? ''
  const font =
    ALPHABETS.get(valueAt(run, 'rPr', 'scr') ?? '') ??
    (style === 'p' ? 'mathrm' : style.startsWith('b') && 'mathbf')
  return font ? `\\${font}{${signsOf(text)}}` : signsOf(text)
}

function latexOf(element: Element | undefined): string {
  if (!element) return ''
  const { name, children } = element
  const part = (name: string): string => latexOf(child(element, name))
  const each = (parent: Element, name: string): string[] => descendants(parent, name).map(latexOf)
  const setting = (key: string): string | undefined => valueAt(element, `${name}Pr`, key)
  const script = (sign: string, text: string): string => text && `${sign}{${text}}`
  const scripts = (): string => script('_', part('sub')) + script('^', part('sup'))
  const fence = (sign: string): string => signsOf(sign) || '.'
  const isDeleted = child(element, `${name}Pr`, 'ctrlPr', 'del')
  if (isDeleted) return joined(children.map(latexOf))
  switch (name) {
    case 'r':
      return runOf(element)
    case 'f':
      if (setting('type') === 'noBar') return `{${part('num')} \\atop ${part('den')}}`
      return `\\frac{${part('num')}}{${part('den')}}`
    case 'sSup':
    case 'sSub':
    case 'sSubSup':
      return `{${part('e')}}${scripts()}`
    case 'sPre':
      return `{}${scripts()}{${part('e')}}`
    case 'rad': {
      const degree = part('deg')
      return `\\sqrt${degree && `[${degree}]`}{${part('e')}}`
    }
    case 'nary':
      return `${signsOf(setting('chr') ?? '∫')}${scripts()}{${part('e')}}`
    case 'd': {
      const inner = each(element, 'e').join(setting('sepChr') ?? '|')
      return joined([
        `\\left${fence(setting('begChr') ?? '(')}`,
        inner,
        `\\right${fence(setting('endChr') ?? ')')}`,
      ])
    }
    case 'func':
      return `${part('fName')}{${part('e')}}`
    case 'limLow':
      return `\\underset{${part('lim')}}{${part('e')}}`
    case 'limUpp':
      return `\\overset{${part('lim')}}{${part('e')}}`
    case 'acc': {
      const accent = setting('chr') ?? '\u0302'
      return `${ACCENTS.get(accent) ?? `\\overset{${accent}}`}{${part('e')}}`
    }
    case 'bar':
      return `\\${setting('pos') === 'top' ? 'over' : 'under'}line{${part('e')}}`
    case 'groupChr':
      return `\\${setting('pos') === 'top' ? 'over' : 'under'}set{${signsOf(setting('chr') ?? '⏟')}}{${part('e')}}`
    case 'm': {
      const rows = descendants(element, 'mr').map((row) => each(row, 'e').join(' & '))
      return `\\begin{matrix}${rows.join(' \\\\ ')}\\end{matrix}`
    }
    case 'eqArr':
      return `\\begin{aligned}${each(element, 'e').join(' \\\\ ')}\\end{aligned}`
    case 'borderBox': {
      const isStruck = STROKES.some((stroke) => switchAt(element, 'borderBoxPr', stroke))
      return isStruck ? `\\cancel{${part('e')}}` : part('e')
    }
    case 'phant':
      return switchAt(element, 'phantPr', 'show') === false ? '' : part('e')
    case 'oMathPara':
      return each(element, 'oMath').join(' \\\\ ')
    case 'del':
    case 'moveFrom':
      return ''
    default:
      return joined(children.map(latexOf))
  }
}

/** `oMath` stands in a line of text, and `oMathPara` on lines of its own. */
export function equationOf(math: Element): string {
  const latex = latexOf(math)
  return latex && (math.name === 'oMathPara' ? `\n$$\n${latex}\n$$\n` : `$${latex}$`)
}
