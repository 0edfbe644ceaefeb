// Checks the links and anchors of the manual, in a checkout or in an installed package: node links.js FOLDER
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import GithubSlugger from 'github-slugger'
import { marked } from 'marked'

const plainText = (token) => token.tokens?.map(plainText).join('') ?? token.text

function readPage(path) {
  const slugger = new GithubSlugger()
  const page = { anchors: [], links: [] }
  marked.walkTokens(marked.lexer(readFileSync(path, 'utf8')), (token) => {
    if (token.type === 'heading') page.anchors.push(slugger.slug(plainText(token)))
    if (token.type === 'link' || token.type === 'image') page.links.push(token.href)
  })
  return page
}

/** Links that lead nowhere, and pages that can't be reached from the README. Links to the web are not tried. */
function faultsOf(root) {
  const faults = []
  const readme = join(root, 'README.md')
  const pages = new Map([[readme, readPage(readme)]])
  for (const [path, { links }] of pages) {
    for (const link of links) {
      const url = new URL(link, pathToFileURL(path))
      if (url.protocol !== 'file:') continue
      const target = fileURLToPath(url)
      const found = existsSync(target) && !relative(root, target).startsWith('..')
      if (found && target.endsWith('.md') && !pages.has(target)) pages.set(target, readPage(target))
      const anchor = decodeURIComponent(url.hash.slice(1))
      if (!found || (anchor && !pages.get(target)?.anchors.includes(anchor))) {
        faults.push(`${relative(root, path)}: ${link} leads nowhere`)
      }
    }
  }
  for (const name of readdirSync(join(root, 'docs'))) {
    if (!pages.has(join(root, 'docs', name))) faults.push(`docs/${name}: no link leads here`)
  }
  return faults
}

for (const fault of faultsOf(resolve(process.argv[2]))) {
  console.log(fault)
  process.exitCode = 1
}
