import js from '@eslint/js'
import { defineConfig } from 'eslint/config'
import globals from 'globals'
import tseslint from 'typescript-eslint'

const BASE = ['utilities', 'wire', 'argument-checks', 'platform']
const SHARED = [...BASE, 'contract']
const PARTS = [
  ...SHARED,
  'sql',
  'attachments',
  'host',
  'outgoing',
  'client',
  'views',
  'session',
  'mcp',
  'conformance',
  'cli',
]

/** What each part of plugin/ may import of the others; the command line may import them all. */
const MAY_IMPORT = {
  'index.ts': { values: ['attachments', 'contract', 'wire'] },
  'contract.ts': { values: [], types: ['wire'] },
  'utilities/**': { values: [] },
  'wire/**': { values: ['utilities'] },
  'argument-checks.ts': { values: ['wire'] },
  'platform/**': { values: BASE },
  'sql/**': { values: ['contract'] },
  'attachments/**': { values: [...SHARED, 'sql'] },
  'host/**': { values: [...SHARED, 'sql'] },
  'outgoing/**': { values: BASE, types: ['views'] },
  'client/**': { values: ['session', 'outgoing', ...BASE] },
  'views/**': { values: BASE },
  'session/**': { values: ['views', 'outgoing', ...BASE] },
  'mcp/**': { values: ['session', 'views', 'client', 'outgoing', ...BASE] },
  'conformance/**': { values: [], modules: ['wire/validate', 'wire/types', 'platform/certificate'] },
}

const importRules = Object.entries(MAY_IMPORT).map(([files, { values, types = [], modules = [] }]) => {
  const closed = PARTS.filter((part) => !files.startsWith(part) && !values.includes(part))
  const except = modules.map((module) => `(?!${module}\\.js$)`).join('')
  const pathTo = (part) => `^(\\.\\.?/)+${except}${part}(/|\\.js$)`
  const message = `plugin/${files} may not import this part: see docs/architecture.md`
  return {
    files: [`plugin/${files}`],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: closed.map((part) => ({
            regex: pathTo(part),
            allowTypeImports: types.includes(part),
            message,
          })),
        },
      ],
      'no-restricted-syntax': [
        'error',
        ...closed.map((part) => ({
          selector: `ImportExpression[source.value=/${pathTo(part).replaceAll('/', '\\x2f')}/]`,
          message,
        })),
      ],
    },
  }
})

export default defineConfig(
  { ignores: ['dist', 'coverage', '.tap'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['plugin/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  importRules,
  {
    files: ['plugin/**/*.ts'],
    ignores: ['plugin/platform/**'],
    rules: {
      'no-restricted-imports': ['error', { name: 'koffi', message: 'System calls belong in platform/.' }],
    },
  },
)
