// Derives TypeScript types from schema/. With --check, fails if a derived file is out of date.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { compile } from 'json-schema-to-typescript'
import { format, resolveConfig } from 'prettier'

const folder = new URL('../schema/', import.meta.url)
const CASES_SCHEMA = 'conformance-case.json'
const HEADER = '// Generated from schema/ by `npm run types`. Change the schemas, not this file.'

/** Definition names are unique across the files, so they can share one document. */
function definitionsIn(files) {
  const $defs = {}
  for (const file of files) {
    const text = readFileSync(new URL(file, folder), 'utf8').replaceAll(/"[\w-]+\.json#/g, '"#')
    for (const [name, definition] of Object.entries(JSON.parse(text).$defs ?? {})) {
      if (name in $defs) throw new Error(`${name} is defined twice, once in schema/${file}`)
      $defs[name] = definition
    }
  }
  return $defs
}

/** Writes a type for each definition, and one called `indexName` that has them all by name. */
async function derive(path, indexName, files, bannerComment) {
  const target = new URL(`../${path}`, import.meta.url)
  const $defs = definitionsIn(files)
  const names = Object.keys($defs)
  const index = {
    description: 'Every definition, by name.',
    type: 'object',
    properties: Object.fromEntries(names.map((name) => [name, { $ref: `#/$defs/${name}` }])),
    required: names,
    additionalProperties: false,
    $defs,
  }
  const types = await compile(index, indexName, { bannerComment, format: false })
  const source = await format(types, { ...(await resolveConfig(target)), parser: 'typescript' })

  if (!process.argv.includes('--check')) writeFileSync(target, source)
  else if (readFileSync(target, 'utf8') !== source) {
    console.error(`${path} does not match schema/: run \`npm run types\``)
    process.exitCode = 1
  }
}

const wireFiles = readdirSync(folder).filter((name) => name.endsWith('.json') && name !== CASES_SCHEMA)
const banner = `${HEADER}\n/* eslint-disable @typescript-eslint/no-empty-object-type */`
await derive('plugin/wire/types.ts', 'Wire', wireFiles, banner)
await derive('plugin/conformance/types.ts', 'CaseDefinitions', [CASES_SCHEMA], HEADER)
