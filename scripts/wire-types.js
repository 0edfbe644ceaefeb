// Derives plugin/protocol/wire.ts from schema/. With --check, fails if the file is out of date.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { compile } from 'json-schema-to-typescript'
import { format, resolveConfig } from 'prettier'

const folder = new URL('../schema/', import.meta.url)
const target = new URL('../plugin/protocol/wire.ts', import.meta.url)

// Definition names are unique across the files, so they can share one document.
const $defs = {}
for (const file of readdirSync(folder).filter((name) => name.endsWith('.json'))) {
  const text = readFileSync(new URL(file, folder), 'utf8').replaceAll(/"[\w-]+\.json#/g, '"#')
  for (const [name, definition] of Object.entries(JSON.parse(text).$defs ?? {})) {
    if (name in $defs) throw new Error(`${name} is defined twice, once in schema/${file}`)
    $defs[name] = definition
  }
}

const names = Object.keys($defs)
const wire = {
  description: 'Every definition in schema/, by name.',
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { $ref: `#/$defs/${name}` }])),
  required: names,
  additionalProperties: false,
  $defs,
}
const bannerComment =
  '// Generated from schema/ by `npm run types`. Change the schemas, not this file.\n/* eslint-disable @typescript-eslint/no-empty-object-type */'
const types = await compile(wire, 'Wire', { bannerComment, format: false })
const source = await format(types, { ...(await resolveConfig(target)), parser: 'typescript' })

if (!process.argv.includes('--check')) writeFileSync(target, source)
else if (readFileSync(target, 'utf8') !== source) {
  console.error('plugin/protocol/wire.ts does not match schema/: run `npm run types`')
  process.exitCode = 1
}
