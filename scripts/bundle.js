// Puts the quick commands into one CommonJS file. As some fifty ES modules, they would spend half their time loading.
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build, transform } from 'esbuild'

const ROOT = fileURLToPath(new URL('../', import.meta.url))
const SHARED = { absWorkingDir: ROOT, bundle: true, platform: 'node', target: 'node20' }

const AS_COMMON_JS = {
  format: 'cjs',
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl' },
}

/** The packages that most runs need. Each becomes one file too, with its licence. Others are loaded as usual. */
const PACKED = ['commander', 'mime']
/** main.ts does not use the bundle for a command that may need these. */
const LEFT_OUT = ['../../session/session.js', './patch.js', './forwarding.js']
const packedImports = new Set()

const packageOf = (specifier) => specifier.split('/')[0]
const packedFile = (specifier) => `packages/${specifier.replaceAll('/', '-')}.cjs`

function resolveImport({ path, resolveDir }) {
  if (LEFT_OUT.includes(path)) return { external: true }
  if (path.startsWith('.')) return { path: join(resolveDir, path.replace(/\.js$/, '.ts')) }
  if (!PACKED.includes(packageOf(path))) return { external: true }
  packedImports.add(path)
  return { path: `./${packedFile(path)}`, external: true }
}

/**
 * Only for measuring coverage: esbuild moves the functions of ES modules about, so lines that never ran would count.
 * A module that is kept whole takes longer to load.
 */
async function asCommonJs({ path }) {
  const { code } = await transform(await readFile(path), {
    ...AS_COMMON_JS,
    loader: 'ts',
    target: SHARED.target,
    sourcefile: path,
    sourcemap: 'inline',
  })
  return { contents: code }
}

function setup(bundler) {
  bundler.onResolve({ filter: /./ }, resolveImport)
  if (process.env.NODE_V8_COVERAGE) bundler.onLoad({ filter: /\.ts$/ }, asCommonJs)
}

await build({
  ...SHARED,
  ...AS_COMMON_JS,
  entryPoints: ['./plugin/cli/quick-commands.ts'],
  outfile: 'dist/cli/quick-commands.cjs',
  sourcemap: true,
  sourcesContent: false,
  banner: { js: "'use strict'\nconst bundleUrl = require('node:url').pathToFileURL(__filename).href" },
  plugins: [{ name: 'own modules', setup }],
})

for (const specifier of packedImports) {
  const licence = await readFile(join(ROOT, 'node_modules', packageOf(specifier), 'LICENSE'), 'utf8')
  await build({
    ...SHARED,
    entryPoints: [specifier],
    outfile: `dist/cli/${packedFile(specifier)}`,
    minifyWhitespace: true,
    banner: { js: `/*\n${licence}*/` },
  })
}
