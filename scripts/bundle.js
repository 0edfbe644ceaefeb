// Puts the quick commands into one CommonJS file. As some fifty ES modules, they would spend half their time loading.
import { readFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const ROOT = new URL('../', import.meta.url)

/** The packages that most runs need, and that go in with their licences. The others are loaded as usual. */
const INLINED = ['commander', 'mime']

/** A source map that names no source, so that coverage does not count another package's lines. */
const EMPTY_MAP = btoa(JSON.stringify({ version: 3, sources: [''], mappings: 'A' }))

const packages = {
  name: 'packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/ }, ({ path }) =>
      INLINED.includes(path.split('/')[0]) ? undefined : { external: true },
    )
    bundler.onLoad({ filter: /\/node_modules\// }, async ({ path }) => {
      const code = await readFile(path, 'utf8')
      return { contents: `${code}\n//# sourceMappingURL=data:application/json;base64,${EMPTY_MAP}` }
    })
  },
}

async function licenceOf(name) {
  return `/* ${name}\n\n${await readFile(new URL(`node_modules/${name}/LICENSE`, ROOT), 'utf8')}*/`
}

await build({
  absWorkingDir: fileURLToPath(ROOT),
  entryPoints: ['./plugin/cli/quick-commands.ts'],
  outfile: 'dist/cli/quick-commands.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Code that was left out would count as covered.
  treeShaking: false,
  sourcemap: true,
  sourcesContent: false,
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: "'use strict'\nconst bundleUrl = require('node:url').pathToFileURL(__filename).href" },
  footer: { js: (await Promise.all(INLINED.map(licenceOf))).join('\n') },
  plugins: [packages],
})
