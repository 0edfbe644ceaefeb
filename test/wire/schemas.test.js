import { readdirSync, readFileSync } from 'node:fs'
import { Ajv2020 } from 'ajv/dist/2020.js'
import t from 'tap'
import { HTTP_STATUS } from '../../dist/wire/errors.js'

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8')

t.test('every schema is valid JSON Schema 2020-12', async (t) => {
  const ajv = new Ajv2020()
  for (const file of readdirSync(new URL('../../schema', import.meta.url)).filter((name) =>
    name.endsWith('.json'),
  )) {
    t.ok(ajv.validateSchema(JSON.parse(read(`schema/${file}`))), file, { errors: ajv.errors })
  }
})

t.test('the manual lists exactly the error codes, each with its status', async (t) => {
  const rows = [...read('docs/wire.md').matchAll(/^\| `(\w+)` +\| (\d{3}) +\|/gm)]
  t.strictSame(Object.fromEntries(rows.map(([, code, status]) => [code, Number(status)])), HTTP_STATUS)
})
