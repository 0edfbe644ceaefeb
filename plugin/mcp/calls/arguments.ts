import { Ajv2020 } from 'ajv/dist/2020.js'
import { XmsgError } from '../../wire/errors.js'
import { faults } from '../../wire/validate.js'
import type { Shape } from './slips.js'

/** It compiles each schema once. */
const ajv = new Ajv2020({ allErrors: true, verbose: true, meta: false, validateSchema: false })

/** Throws `bad_request` unless the arguments fit. After an unknown field it names those that would do there. */
export function checkArguments(schema: Shape, args: unknown): void {
  const validate = ajv.compile(schema)
  const fault = faults(validate, args)
  if (!fault) return
  const unknown = validate.errors?.find(({ keyword }) => keyword === 'additionalProperties')
  const known = Object.keys((unknown?.parentSchema as Shape | undefined)?.properties ?? {})
  const usable = known.filter((name) => name !== 'as_agent')
  throw new XmsgError(
    'bad_request',
    usable.length > 0 ? `${fault}; the fields are ${usable.join(', ')}` : fault,
  )
}
